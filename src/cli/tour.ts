import { follow } from "../api/follow";
import type { Trigger } from "../domain/trigger";
import { openTour } from "../host/tour/tour";
import { type CommonOptions, interruption, print, printJson, remark, unlessInterrupted } from "../host/terminal";
import { describeEnd } from "./landing";
import { evaluations, tickets } from "./lists";
import { terminalFollower } from "./run";

export async function tour({ json }: CommonOptions): Promise<void> {
  remark("This is a tour. The model's replies are recorded; routing, tools, git and the store are real.", "bold");
  const signal = interruption();
  const scratch = await openTour();
  const { connection } = scratch;
  try {
    remark(`It runs in a scratch repository, ${connection.site.checkout.root}, which is removed afterwards.\n`);
    const watch = ({ id, text }: Trigger): Promise<unknown> => {
      remark(`${id}  > ${text}`, "bold");
      return follow(
        connection,
        id,
        terminalFollower((reply) => remark(reply.replace(/\n+/g, "\n    ")), `${id}  `),
        signal,
      );
    };
    const merged = await unlessInterrupted(scratch.play("cli", watch, signal), signal);
    if (merged) remark(`\nThe runtime has proven that fix, so the tour merges it. ${describeEnd(merged)}`, "bold");
    const [decided, made] = [await evaluations(connection), await tickets(connection)];
    if (json) return printJson(made.json);
    print(`\nWhat the Router decided:\n${decided.text}\n\nThe tickets, each in its own worktree:\n${made.text}`);
    print(
      '\nFor real work, set SUPERAGENT_API_KEY to a DeepSeek key, or SUPERAGENT_BASE_URL to another endpoint. Then, in your repository: superagent init, and superagent run "your request"',
    );
  } finally {
    await scratch.close();
  }
}
