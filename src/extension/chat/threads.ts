import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import * as z from "zod";

const STORAGE_KEY = "chatRoots";
const MAX_RECENT_THREADS = 200;
/** The marker is a Markdown link definition, so Chat does not display it. */
const THREAD_MARKER = /^\[\/\/\]: # \((chat:[\da-f]+)\)/;

const ChatThread = z.object({
  thread: z.string(),
  /** The root of the checkout that the chat's messages go to. */
  root: z.string().optional(),
});
type ChatThread = z.infer<typeof ChatThread>;

/**
 * Maps VS Code's chats to threads. VS Code gives a chat no id, so each response's metadata carries its thread. A reload
 * keeps a streaming response's text but not its metadata, so the first response also starts with a marker.
 */
export class ChatThreads {
  constructor(private readonly storage: vscode.Memento) {}

  find(history: vscode.ChatContext["history"]): ChatThread | undefined {
    return history.map((turn) => ("result" in turn ? this.readThread(turn) : undefined)).findLast(Boolean);
  }

  async start(root: string, stream: vscode.ChatResponseStream): Promise<ChatThread> {
    const started = { thread: `chat:${randomBytes(4).toString("hex")}`, root };
    stream.markdown(`[//]: # (${started.thread})\n\n`);
    await this.storage.update(STORAGE_KEY, [...this.loadRecent().slice(1 - MAX_RECENT_THREADS), started]);
    return started;
  }

  private readThread({ result, response: [first] }: vscode.ChatResponseTurn): ChatThread | undefined {
    const { data } = ChatThread.safeParse(result.metadata);
    if (data || !(first instanceof vscode.ChatResponseMarkdownPart)) return data;
    const thread = THREAD_MARKER.exec(first.value.value)?.[1];
    return thread === undefined ? undefined : (this.loadRecent().find((chat) => chat.thread === thread) ?? { thread });
  }

  private loadRecent(): ChatThread[] {
    return this.storage.get<ChatThread[]>(STORAGE_KEY, []);
  }
}
