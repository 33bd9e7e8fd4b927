import { createInterface } from "node:readline";
import type { Readable } from "node:stream";

/** Agents log a few lines to their standard output by mistake, so only more than this is garbage. */
const MAX_OTHER_LINES = 1000;
const MAX_MESSAGE_BYTES = 32_000_000;
/** A model streams about a tenth of this, and the replay of a long session stays below it. */
const MAX_PER_WINDOW = { messages: 50_000, bytes: 100_000_000 };
const WINDOW_MS = 60_000;

interface MessageListener {
  onMessage(message: object): void;
  onOtherLine(line: string): void;
  /** Nothing more is read after a fault. */
  onFault(cause: "garbage" | "flood"): void;
}

/** Reads an agent's JSON-RPC messages, one a line, and keeps garbage and floods away from the runtime. */
export function readAgentMessages(output: Readable, listener: MessageListener): void {
  let inWindow = { messages: 0, bytes: 0 };
  let sinceMessage = { lines: 0, bytes: 0 };
  setInterval(() => (inWindow = { messages: 0, bytes: 0 }), WINDOW_MS).unref();
  createInterface(output).on("line", (line) => {
    const message = parseMessage(line);
    if (!message) {
      sinceMessage.lines++;
      return listener.onOtherLine(line);
    }
    sinceMessage = { lines: 0, bytes: 0 };
    inWindow.messages++;
    listener.onMessage(message);
  });
  output.on("data", ({ length }: Buffer) => {
    inWindow.bytes += length;
    sinceMessage.bytes += length;
    const isGarbage = sinceMessage.lines > MAX_OTHER_LINES || sinceMessage.bytes > MAX_MESSAGE_BYTES;
    if (!isGarbage && inWindow.messages <= MAX_PER_WINDOW.messages && inWindow.bytes <= MAX_PER_WINDOW.bytes) return;
    output.pause();
    listener.onFault(isGarbage ? "garbage" : "flood");
  });
}

function parseMessage(line: string): object | undefined {
  try {
    const message = JSON.parse(line) as { jsonrpc?: unknown };
    return message.jsonrpc === "2.0" ? message : undefined;
  } catch {
    return undefined;
  }
}
