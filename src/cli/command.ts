import type { Command } from "commander";
import type { ApiClient } from "../api/methods";
import { createProgram, EXIT_CODES, type GlobalOptions, printToStderr } from "../client/command-line/terminal";
import { warnIfUnhosted, withConnection } from "./connect";
import { type CliOutput, printOutput } from "./output";

/** A handler that prints for itself, and may return an exit code. An argument that was left out is "". */
export type CliHandler<Flags = object> = (
  flags: Flags & GlobalOptions,
  ...args: string[]
) => Promise<number> | Promise<void>;

/** A handler that only reads or records through the API. It starts no work, and its output is printed for it. */
export type CliApiHandler<Flags = object> = (
  context: { client: ApiClient; flags: Flags },
  ...args: string[]
) => Promise<CliOutput>;

export const cliProgram = createProgram();

export function addCommand<Flags>(usage: string, summary: string, handler: CliHandler<Flags>): Command {
  const command = cliProgram.command(usage).description(summary);
  return command.action(async () => {
    const [first = "", second = ""] = /\.\.\.[>\]]$/.test(usage) ? [command.args.join(" ")] : command.args;
    const exitCode = await handler(command.optsWithGlobals<Flags & GlobalOptions>(), first, second);
    if (typeof exitCode === "number") process.exitCode = exitCode;
  });
}

/** Connects for the handler and prints its output. Warns if the command has left work that no host is there to do. */
export function addApiCommand<Flags>(usage: string, summary: string, handler: CliApiHandler<Flags>): Command {
  return addCommand<Flags>(usage, summary, (flags, first, second) =>
    withConnection(flags, "record", async (client) => {
      const before = await client.call("status", {});
      const output = await handler({ client, flags }, first, second);
      printOutput(flags, output);
      for (const problem of output.problems ?? []) printToStderr(problem);
      const after = await client.call("status", {});
      // Fewer needs mean that work can resume, except after an erasure or a command on a note.
      const freesNoWork = /^(erase|forget|remember)/.test(usage) || /^N\d/i.test(first);
      if (after.queued > before.queued || (after.needs < before.needs && !freesNoWork)) await warnIfUnhosted(client);
      return output.problems?.length ? EXIT_CODES.usage : EXIT_CODES.success;
    }),
  );
}
