import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { systemClock } from "../../adapters/clock";
import { git } from "../../adapters/device/git";
import type { LocalChannel, Trigger } from "../../domain/trigger";
import { configure } from "../configuration";
import { Connection } from "../connection";
import { Settings } from "../settings";
import { findSite } from "../site";
import { recordedModel } from "./recorded-model";
import { PROJECT, SCENES } from "./recording";

export interface Tour {
  connection: Connection;
  /** Sends the recorded messages. `watch` resolves when a message's work is over, so that a follow-up comes after it. */
  play(channel: LocalChannel, watch: (trigger: Trigger) => Promise<unknown>): Promise<void>;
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
  for (const args of [["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "-m", "Start the postbox"]])
    await git(project, args);
  // Its one command is recorded too, and must not wait for an approval on a machine with no sandbox.
  const configuration = configure(Settings.parse({ "superagent.sandbox.mode": "off" }), recordedModel(systemClock));
  const connection = new Connection(await findSite(project, join(scratch, "store")), () => configuration, true);
  return {
    connection,
    async play(channel, watch): Promise<void> {
      const threads = new Map<string, Promise<unknown>>();
      for (const { thread, text } of SCENES) {
        const earlier = threads.get(thread) ?? Promise.resolve();
        threads.set(thread, earlier.then(() => connection.send({ channel, thread, text })).then(watch));
      }
      await Promise.all(threads.values());
    },
    async close(): Promise<void> {
      await connection.close();
      await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
