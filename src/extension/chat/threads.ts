import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import * as z from "zod";

const STORAGE_KEY = "chatRoots";
const MAX_REMEMBERED = 200;
/** A Markdown link definition, which shows as nothing. */
const THREAD_MARKER = /^\[\/\/\]: # \((chat:[\da-f]+)\)/;

export const ChatThread = z.object({
  thread: z.string(),
  /** The checkout that it was sent to. */
  root: z.string().optional(),
});
export type ChatThread = z.infer<typeof ChatThread>;

/**
 * The API gives a chat no id, so each response's metadata carries its thread. A reload leaves a streaming response
 * with its text and no metadata, so a chat's first response also starts with a mark that names the thread.
 */
export class ChatThreads {
  constructor(private readonly memory: vscode.Memento) {}

  find(history: vscode.ChatContext["history"]): ChatThread | undefined {
    return history.map((turn) => ("result" in turn ? this.threadOf(turn) : undefined)).findLast(Boolean);
  }

  async start(root: string, stream: vscode.ChatResponseStream): Promise<ChatThread> {
    const started = { thread: `chat:${randomBytes(4).toString("hex")}`, root };
    stream.markdown(`[//]: # (${started.thread})\n\n`);
    await this.memory.update(STORAGE_KEY, [...this.remembered().slice(1 - MAX_REMEMBERED), started]);
    return started;
  }

  private threadOf({ result, response: [first] }: vscode.ChatResponseTurn): ChatThread | undefined {
    const { data } = ChatThread.safeParse(result.metadata);
    if (data || !(first instanceof vscode.ChatResponseMarkdownPart)) return data;
    const thread = THREAD_MARKER.exec(first.value.value)?.[1];
    return thread === undefined ? undefined : (this.remembered().find((one) => one.thread === thread) ?? { thread });
  }

  private remembered(): ChatThread[] {
    return this.memory.get<ChatThread[]>(STORAGE_KEY, []);
  }
}
