import { appendFile, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import which from "which";
import { systemClock } from "../../adapters/clock";
import { runGit } from "../../adapters/git/run-git";
import { buildConfiguration } from "../../config/configuration";
import { findRepositoryPaths } from "../../config/repository-paths";
import { Settings } from "../../config/settings";
import type { LocalChannel, Trigger } from "../../domain/messages/trigger";
import type { Ticket } from "../../domain/tickets/ticket";
import { shellQuote } from "../../lib/text";
import { Connection } from "../connection";
import { landInCheckout } from "../landing";
import { createRecordedModel } from "./recorded-model";
import { BUG_FIX_REQUEST, OPENING_REQUESTS, TOUR_PROJECT_FILES } from "./recording";

/** The merge is made with the person's own git, which may have no name set, or hooks and signing of its own. */
const GIT_CONFIG = `[user]
name = Tour
email = tour@localhost
[commit]
gpgSign = false
[core]
hooksPath = .git/no-hooks
`;

export interface Tour {
  connection: Connection;
  /**
   * Sends the recorded messages, and merges the last one's fix. `watch` resolves when a message's work is over, so that
   * a follow-up comes after it. Returns the merged ticket.
   */
  play(
    channel: LocalChannel,
    watch: (trigger: Trigger) => Promise<unknown>,
    signal: AbortSignal,
  ): Promise<Ticket | undefined>;
  /** Removes the scratch repository and its store. */
  close(): Promise<void>;
}

/** Creates a scratch repository with a runtime of its own. The model's replies are recorded, and all else is real. */
export async function openTour(): Promise<Tour> {
  const scratch = await mkdtemp(join(tmpdir(), "superagent-tour-"));
  const project = join(scratch, "postbox");
  for (const [path, content] of Object.entries(TOUR_PROJECT_FILES)) {
    await mkdir(dirname(join(project, path)), { recursive: true });
    await writeFile(join(project, path), content);
  }
  await runGit(project, ["init", "--initial-branch=main"]);
  await appendFile(join(project, ".git", "config"), GIT_CONFIG);
  await runGit(project, ["add", "--all"]);
  await runGit(project, ["commit", "-m", "Start the postbox"]);
  // The editor may be on a machine that has no Node but its own.
  const hasNode = await which("node", { nothrow: true });
  const node = hasNode ? "node" : `ELECTRON_RUN_AS_NODE=1 ${shellQuote(process.execPath)}`;
  // The tour's commands are fixed, and must not wait for an approval on a machine with no sandbox.
  const settings = Settings.parse({ "superagent.sandbox.mode": "off", "superagent.verify": `${node} --test` });
  const configuration = buildConfiguration(settings, createRecordedModel(systemClock));
  const paths = await findRepositoryPaths(project, join(scratch, "store"));
  const connection = new Connection(paths, () => configuration, true);
  return {
    connection,
    async play(channel, watch, signal): Promise<Ticket | undefined> {
      const threads = new Map<string, Promise<unknown>>();
      for (const { thread, text } of OPENING_REQUESTS) {
        const earlier = threads.get(thread) ?? Promise.resolve();
        threads.set(thread, earlier.then(() => connection.send({ channel, thread, text })).then(watch));
      }
      await Promise.all(threads.values());
      signal.throwIfAborted();
      await watch(await connection.send({ channel, thread: BUG_FIX_REQUEST.thread, text: BUG_FIX_REQUEST.text }));
      const [fix] = await connection.call("ticketsIn", { thread: BUG_FIX_REQUEST.thread });
      if (fix?.status !== "done" || !fix.evidence?.proven) return undefined;
      return landInCheckout(connection, { ticket: fix.id, how: "squashed" }, () => undefined, signal);
    },
    async close(): Promise<void> {
      await connection.close();
      await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
