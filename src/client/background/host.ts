// The bundle background.js, which standby.js loads to host a repository while it has no window.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { systemClock } from "../../adapters/clock";
import { showDesktopNotification } from "../../adapters/desktop/notification";
import { useGitHelper } from "../../adapters/git/run-git";
import { configureFromSource } from "../../config/configuration-source";
import { createUnavailableModel } from "../../config/model";
import { BACKGROUND_STOP_MS, getBackgroundFile } from "../../host/background-lock";
import { getErrorMessage } from "../../lib/errors";
import { maskSecrets } from "../../lib/redaction";
import { Connection } from "../connection";
import { landQueuedBatches, type QueueObserver } from "../merge-queue";
import { describeBackgroundFailure } from "../text/background";
import { formatInEnglish, type Translate } from "../text/translate";
import type { Handover } from "./handover";
import { NeedAnnouncer } from "./need-announcer";

const POLL_MS = 1000;
/** Work that has only waited for this long is left to the next window. The day's budget is renewed within it. */
const MAX_WAIT_MS = 25 * 60 * 60 * 1000;

/** Hosts until the work is done, a window takes it back, or a person says stop. */
export async function hostInBackground(handover: Handover, since: number): Promise<void> {
  const { paths, source, translations } = handover;
  useGitHelper(paths.programs);
  const configuration = configureFromSource(source, createUnavailableModel("VS Code's models need an open window."));
  const t: Translate = (message, ...values) => formatInEnglish(translations[message] ?? message, ...values);
  const stopping = new AbortController();
  const stop = (): void => {
    stopping.abort();
    setTimeout(() => process.exit(1), BACKGROUND_STOP_MS);
  };
  const role = { hostKind: "background", stopBackground: stop } as const;
  const connection = new Connection(paths, () => configuration, true, systemClock, role);
  const repository = basename(paths.checkout.root);
  const notify = (text: string): Promise<boolean> =>
    showDesktopNotification(`Superagent: ${repository}`, maskSecrets(text, configuration.secrets));
  const reportFailure = (error: unknown): Promise<unknown> =>
    notify(describeBackgroundFailure(getErrorMessage(error), t));
  process.on("SIGTERM", stop);
  process.once("uncaughtException", (error) => void reportFailure(error).finally(() => process.exit(1)));

  const announcer = new NeedAnnouncer({ client: connection, repository, since, t, notify });
  const landing = landQueuedBatches(connection, observeFailedLandings(notify), stopping.signal);
  await waitWhileNeeded(connection, announcer, stopping.signal).catch(reportFailure);
  stop();
  await landing;
  await connection.close();
}

/** A landing that is taken back may have touched the person's own files, and only its notes say how to restore them. */
function observeFailedLandings(notify: (text: string) => Promise<boolean>): QueueObserver {
  const noBatch = Promise.resolve(false);
  let landing = noBatch;
  return {
    onBatch(_batch, landed): void {
      landing = landed.finally(() => (landing = noBatch));
    },
    report(progress): void {
      if (progress.kind === "note") void landing.then((hasLanded) => hasLanded || notify(progress.text));
    },
    // If a problem lasts, the queue's owner raises a need.
    onProblem: () => undefined,
  };
}

/** While a command such as `superagent run` is the host, this process stays, to take over when that ends. */
async function waitWhileNeeded(connection: Connection, announcer: NeedAnnouncer, signal: AbortSignal): Promise<void> {
  for (let lastRunAt = Date.now(); !signal.aborted; await systemClock.sleep(POLL_MS, signal)) {
    const { hostKind, running, hasOpenWork } = await connection.call("status", {});
    if (hostKind === "window" || !existsSync(getBackgroundFile(connection.paths.store))) return;
    if (running > 0) lastRunAt = Date.now();
    const isOver = !hasOpenWork || Date.now() - lastRunAt > MAX_WAIT_MS;
    const hasAnnounced = hostKind === "background" && (await announcer.announce(running > 0));
    // An announcement may have put a message in the outbox, which is work again.
    if (isOver && !hasAnnounced) return;
  }
}
