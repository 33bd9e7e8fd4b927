import { createInterface } from "node:readline/promises";
import { stripControlCharacters } from "../client/text/transcript";
import { MAX_MESSAGE_LENGTH } from "../domain/messages/trigger";
import { UserError } from "../lib/errors";

/** Returns the argument, or standard input if the argument is "-". Stops reading once the text is too long to send. */
export async function readTextArgument(argument: string): Promise<string> {
  if (argument !== "-") return argument;
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let text = "";
  try {
    for await (const bytes of process.stdin) {
      text += decoder.decode(bytes as Buffer, { stream: true });
      if (text.length > MAX_MESSAGE_LENGTH) return text;
    }
    return text + decoder.decode();
  } catch (cause) {
    throw new UserError("Standard input is not UTF-8 text. Convert it, then try again.", { cause });
  }
}

export function isInteractive(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Any answer but yes is a no, and so is Ctrl+C or the end of input. With no terminal, the answer is no at once. */
export async function askYesOrNo(question: string): Promise<boolean> {
  if (!isInteractive()) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new AbortController();
  terminal.on("close", () => closed.abort());
  const prompt = `${stripControlCharacters(question)} [y/N] `;
  const answer = await terminal.question(prompt, { signal: closed.signal }).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
