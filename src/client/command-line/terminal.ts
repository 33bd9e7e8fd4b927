import { styleText } from "node:util";
import { Command, CommanderError } from "commander";
import { version } from "../../../package.json";
import { createProxyDispatcher } from "../../adapters/channels/proxy-dispatcher";
import { getErrorCode, getErrorMessage, UserError } from "../../lib/errors";
import { hasProxy } from "../../lib/proxy";
import { stripControlCharacters } from "../text/transcript";

export const EXIT_CODES = { success: 0, failed: 1, usage: 2, waiting: 3, interrupted: 130 };

/** Prints a command's answer. */
export function print(text: string): void {
  process.stdout.write(`${stripControlCharacters(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

/** Prints progress and errors, which must never mix with the answer. */
export function printToStderr(text: string, style?: "dim" | "bold"): void {
  const plain = stripControlCharacters(text);
  const isStyled = style && process.stderr.isTTY && process.stderr.hasColors();
  process.stderr.write(`${isStyled ? styleText(style, plain) : plain}\n`);
}

/** The first Ctrl+C or request to end aborts the signal. A second one ends the process as usual. */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => controller.abort());
  return controller.signal;
}

/** Resolves to undefined if the work ended because the signal was aborted. */
export function unlessInterrupted<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (!signal.aborted) throw error;
    return undefined;
  });
}

export interface GlobalOptions {
  repo?: string;
  config?: string;
  json?: boolean;
}

export function createProgram(): Command {
  return new Command("superagent")
    .version(version)
    .option("--repo <dir>", "the repository (default: the current folder)")
    .option("--config <file>", "VS Code's settings keys (default: ~/.config/superagent/settings.json)")
    .option("--json", "print JSON")
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
}

export function runProgram(program: Command): void {
  // A reader such as `head` may close the pipe early. That is no reason to leave work half done.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error) => {
      if (getErrorCode(error) !== "EPIPE") throw error;
    });
  }

  applyProxyToFetch()
    .then(() => program.parseAsync())
    .catch((error: unknown) => {
      if (error instanceof CommanderError) {
        process.exitCode = error.exitCode === 0 ? EXIT_CODES.success : EXIT_CODES.usage;
        return;
      }
      printToStderr(getErrorMessage(error));
      process.exitCode = error instanceof UserError ? EXIT_CODES.usage : EXIT_CODES.failed;
    });
}

/** Node's `fetch` reads no proxy variable. The extension needs no such step, since VS Code sets up its own proxy. */
async function applyProxyToFetch(): Promise<void> {
  if (!hasProxy()) return;
  const undici = await import("undici");
  undici.setGlobalDispatcher(createProxyDispatcher(undici));
}
