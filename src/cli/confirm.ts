import { createInterface } from "node:readline/promises";
import { printable } from "../api/transcript";
import type { CheckOptions } from "../host/checks";
import { loadConfiguration } from "../host/settings-file";
import { type CommonOptions, interruption, remark } from "../host/terminal";
import { withConnection } from "./context";

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Any answer but yes is a no, and so is Ctrl+C or the end of input. */
export async function confirm(question: string): Promise<boolean> {
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new AbortController();
  lines.on("close", () => closed.abort());
  const answer = await lines.question(`${printable(question)} [y/N] `, { signal: closed.signal }).catch(() => "");
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** The store is not held while the checks run, which may take minutes. */
export async function checkOptions(options: CommonOptions & { yes?: boolean }): Promise<CheckOptions> {
  const { site, approvals } = await withConnection(options, { working: false }, async (connection) => ({
    site: connection.site,
    approvals: await connection.call("approvals", {}),
  }));
  return {
    site,
    approvals,
    configuration: await loadConfiguration(options, site.checkout.root, site.checkout.folder),
    signal: interruption(),
    async allowUnsandboxed(command, why): Promise<boolean> {
      if (canAsk() && !options.yes) return confirm(`${why}\n  $ ${command}\nRun this with no sandbox?`);
      remark("To run the project's commands with no sandbox, set SUPERAGENT_SANDBOX=off.");
      return false;
    },
  };
}
