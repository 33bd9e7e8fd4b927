import { appendFile, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import which from "which";
import { systemClock } from "../../adapters/clock";
import { git } from "../../adapters/device/git";
import { shellQuote } from "../../domain/text";
import type { Ticket } from "../../domain/ticket";
import type { LocalChannel, Trigger } from "../../domain/trigger";
import { configure } from "../configuration";
import { Connection } from "../connection";
import { land } from "../land";
import { Settings } from "../settings";
import { findSite } from "../site";
import { recordedModel } from "./recorded-model";
import { FIX, PROJECT, SCENES } from "./recording";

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

/** A scratch repository with a runtime of its own. Only the model's replies are recorded. */
export async function openTour(): Promise<Tour> {
  const scratch = await mkdtemp(join(tmpdir(), "superagent-tour-"));
  const project = join(scratch, "postbox");
  for (const [path, content] of Object.entries(PROJECT)) {
    await mkdir(dirname(join(project, path)), { recursive: true });
    await writeFile(join(project, path), content);
  }
  await git(project, ["init", "--initial-branch=main"]);
  await appendFile(join(project, ".git", "config"), GIT_CONFIG);
  for (const args of [
    ["add", "--all"],
    ["commit", "-m", "Start the postbox"],
  ])
    await git(project, args);
  // The editor may be on a machine that has no Node but its own.
  const node = (await which("node", { nothrow: true }))
    ? "node"
    : `ELECTRON_RUN_AS_NODE=1 ${shellQuote(process.execPath)}`;
  // Its commands are recorded too, and must not wait for an approval on a machine with no sandbox.
  const settings = Settings.parse({ "superagent.sandbox.mode": "off", "superagent.verify": `${node} --test` });
  const configuration = configure(settings, recordedModel(systemClock));
  const connection = new Connection(await findSite(project, join(scratch, "store")), () => configuration, true);
  return {
    connection,
    async play(channel, watch, signal): Promise<Ticket | undefined> {
      const threads = new Map<string, Promise<unknown>>();
      for (const { thread, text } of SCENES) {
        const earlier = threads.get(thread) ?? Promise.resolve();
        threads.set(thread, earlier.then(() => connection.send({ channel, thread, text })).then(watch));
      }
      await Promise.all(threads.values());
      signal.throwIfAborted();
      await watch(await connection.send({ channel, thread: FIX.thread, text: FIX.text }));
      const [fix] = await connection.call("ticketsIn", { thread: FIX.thread });
      if (fix?.status !== "done" || !fix.evidence?.proven) return undefined;
      return land(connection, { ticket: fix.id, how: "squashed" }, () => undefined, signal);
    },
    async close(): Promise<void> {
      await connection.close();
      await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
