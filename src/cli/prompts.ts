import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { printToStderr } from "../client/command-line/terminal";
import type { PickItem, TextQuestion } from "../client/model-set-up/questions";
import { UserError } from "../lib/errors";
import { toOneLine } from "../lib/text";

const MAX_SHOWN_ITEMS = 20;

/** Asks until the answer is valid. An empty answer takes the question's `value`. */
export async function askText({ prompt, value, validate }: TextQuestion): Promise<string> {
  printToStderr(prompt, "bold");
  for (;;) {
    const answer = (await readLine(value ? `[${toOneLine(value, 200)}] > ` : "> ", process.stderr)) || (value ?? "");
    const problem = validate(answer);
    if (!problem) return answer;
    printToStderr(problem);
  }
}

/** What the person types is not shown. */
export function askSecret(prompt: string): Promise<string> {
  const answer = readLine("", new Writable({ write: (_chunk, _encoding, done): void => done() }));
  printToStderr(prompt, "bold");
  return answer;
}

/** Takes an item's number or its label. A long list is shown without its middle. */
export async function pickItem<T extends PickItem>(question: string, items: T[]): Promise<T> {
  const lines = items.map(({ label, description }, index) =>
    toOneLine(`${index + 1}. ${label}${description ? ` (${description})` : ""}`, 200),
  );
  const hidden = lines.length - MAX_SHOWN_ITEMS;
  if (hidden > 1) lines.splice(MAX_SHOWN_ITEMS - 1, hidden, `… and ${hidden} more, which you can choose by name`);
  printToStderr(question, "bold");
  printToStderr(lines.map((line) => `  ${line}`).join("\n"));
  for (;;) {
    const answer = (await readLine("[1] > ", process.stderr)) || "1";
    const item = items[Number(answer) - 1] ?? items.find(({ label }) => label.toLowerCase() === answer.toLowerCase());
    if (item) return item;
    printToStderr(`Give a number from 1 to ${items.length}, or a name from the list.`);
  }
}

/** Ctrl+C or the end of input cancels the command. */
async function readLine(prompt: string, output: Writable): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output, terminal: true });
  const closed = new AbortController();
  terminal.on("close", () => closed.abort());
  try {
    return (await terminal.question(prompt, { signal: closed.signal })).trim();
  } catch (cause) {
    throw new UserError("\nCancelled. Nothing is saved.", { cause });
  } finally {
    terminal.close();
  }
}
