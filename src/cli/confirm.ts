import { createInterface } from "node:readline/promises";
import { loadConfiguration } from "../client/command-line/load-configuration";
import { createInterruptSignal, type GlobalOptions, printToStderr } from "../client/command-line/terminal";
import type { LocalCheckOptions } from "../client/local-checks";
import { stripControlCharacters } from "../client/text/transcript";
import { withConnection } from "./connect";

export function isInteractive(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Any answer but yes is a no, and so is Ctrl+C or the end of input. */
export async function askYesOrNo(question: string): Promise<boolean> {
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new AbortController();
  lines.on("close", () => closed.abort());
  const answer = await lines
    .question(`${stripControlCharacters(question)} [y/N] `, { signal: closed.signal })
    .catch(() => "");
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** The store is not held while the checks run, which may take minutes. */
export async function loadCheckOptions(options: GlobalOptions & { yes?: boolean }): Promise<LocalCheckOptions> {
  const { site, approvals } = await withConnection(options, { working: false }, async (connection) => ({
    site: connection.paths,
    approvals: await connection.call("approvals", {}),
  }));
  return {
    paths: site,
    approvals,
    configuration: await loadConfiguration(options, site.checkout.root, site.checkout.folder),
    signal: createInterruptSignal(),
    async allowUnsandboxed(command, why): Promise<boolean> {
      if (isInteractive() && !options.yes) return askYesOrNo(`${why}\n  $ ${command}\nRun this with no sandbox?`);
      printToStderr("To run the project's commands with no sandbox, set SUPERAGENT_SANDBOX=off.");
      return false;
    },
  };
}
