// A preview runs in the person's own process, like a landing. It therefore outlives a change of host, and in a team it
// runs on the machine of whoever looks at it.
import { join } from "node:path";
import type { ScratchSite } from "../adapters/checks/scratch-runner";
import { systemClock } from "../adapters/clock";
import { readProjectCommands } from "../adapters/project/saved-commands";
import { findBrowser } from "../adapters/sandbox/find-browser";
import { EmptyProfileBrowser, hasOwnScreen } from "../adapters/site/empty-profile";
import { SiteGateway } from "../adapters/site/gateway";
import { PreviewFile } from "../adapters/site/preview-files";
import type { ApiClient } from "../api/methods";
import { isUntrusted, type Ticket } from "../domain/tickets/ticket";
import type { Base } from "../domain/tickets/worktree";
import { rejectOnAbort } from "../lib/abort";
import { UserError } from "../lib/errors";
import type { Clock } from "../ports/clock";
import type { Connection } from "./connection";
import { type LocalCheckOptions, withLocalChecks } from "./local-checks";
import { createOwnerClient } from "./owner-client";

export const PREVIEW_IDLE_MINUTES = 30;
const POLL_MS = 1000;
const NO_SITE =
  'Superagent does not know how this project\'s site starts. Run Set Up Project or `superagent init`, or set "superagent.site".';

/** A ticket's latest result, whose commit is in this clone. */
export interface PreviewSubject {
  ticket: Ticket;
  commit: string;
  base: Extract<Base, { kind: "commit" }>;
  /** Is absent outside a team. */
  team?: { isOwnTicket: boolean };
}

export interface OpenPreview extends Pick<SiteGateway, "url" | "port"> {
  allowHost: (host: string) => void;
  /** Returns false if this machine has no browser or no screen for that. */
  openInEmptyProfile: () => Promise<boolean>;
}

/** A preview is `stopped` by a person, or because its ticket was closed. */
export type PreviewEnd = "idle" | "stopped";

interface PreviewOptions extends LocalCheckOptions {
  onReady: (preview: OpenPreview) => void;
  /** A hub cannot reach this machine's store, so in a team this is needed to see the ticket close. */
  hub?: ApiClient;
  clock?: Clock;
}

export function canPreview({ evidence, changedFiles, closure, base }: Ticket): boolean {
  return evidence !== null && changedFiles > 0 && !closure && base?.kind === "commit";
}

export async function findPreviewSubject(connection: Connection, id: string): Promise<PreviewSubject> {
  const ticket = await connection.call("ticket", { ticket: id });
  if (ticket.closure) throw new UserError("This ticket is closed, so it has no preview.");
  const result = (await connection.call("results", { ticket: ticket.id })).at(-1);
  if (!canPreview(ticket) || result?.base.kind !== "commit")
    throw new UserError("This ticket has no result that changes the project's files, so there is nothing to preview.");
  const { commit } = result.evidence;
  await createOwnerClient(connection, connection.paths.checkout.root).fetchCommits(ticket.id, commit);
  const { team } = await connection.call("status", {});
  return {
    ticket,
    commit,
    base: result.base,
    ...(team && { team: { isOwnTicket: team.person === ticket.requester } }),
  };
}

/** Serves a result's site until the preview ends. Rejects if the site does not start, or ends by itself. */
export async function runPreview(subject: PreviewSubject, given: PreviewOptions): Promise<PreviewEnd> {
  const { ticket, commit, base } = subject;
  const { paths, configuration } = given;
  const { setUp, site } = await readProjectCommands(configuration.device, paths.store);
  if (!site) throw new UserError(NO_SITE);
  const file = await PreviewFile.create(paths.store, ticket.id, commit);
  const stopping = new AbortController();
  const options = { ...withTeamLimits(given, subject), signal: AbortSignal.any([given.signal, stopping.signal]) };
  void waitUntilUnwanted(file, ticket.id, options).then(() => stopping.abort());
  const offline = isUntrusted(ticket);
  try {
    return await withLocalChecks(options, ({ withRunner, folder }) =>
      withRunner({ base, offline }, setUp, ({ scratch }) =>
        scratch.withSite(commit, site, (running) => serve(running, { file, folder, offline }, options)),
      ),
    );
  } catch (error) {
    if (options.signal.aborted) return "stopped";
    throw error;
  } finally {
    stopping.abort();
    await file.remove();
  }
}

/** Nobody else's approval opens a host on this machine, and nobody else's ticket gets its ignored files. */
function withTeamLimits(options: PreviewOptions, { team }: PreviewSubject): PreviewOptions {
  if (!team) return options;
  const { configuration } = options;
  const device = { ...configuration.device, ...(!team.isOwnTicket && { include: [] }) };
  return { ...options, approvals: [], configuration: { ...configuration, device } };
}

async function waitUntilUnwanted(file: PreviewFile, ticket: string, { hub, signal }: PreviewOptions): Promise<void> {
  const endIfClosed = async (): Promise<void> => {
    if ((await hub?.call("ticket", { ticket }))?.closure) await file.remove();
  };
  const unsubscribe = hub?.onChange(({ session }) => session ?? void endIfClosed().catch(() => undefined));
  while (!signal.aborted && (await file.touch())) await systemClock.sleep(POLL_MS, signal);
  unsubscribe?.();
}

async function serve(
  site: ScratchSite,
  { file, folder, offline }: { file: PreviewFile; folder: string; offline: boolean },
  { configuration: { device }, approvals, clock = systemClock, onReady, signal }: PreviewOptions,
): Promise<PreviewEnd> {
  site.releaseTurn();
  let usedAt = clock.now();
  const gateway = await SiteGateway.open(site, () => (usedAt = clock.now()));
  const { url, port } = gateway;
  const approvedHosts = approvals.flatMap(({ kind, subject }) => (kind === "host" ? subject : []));
  const hosts = offline ? [] : [...device.sandbox.hosts, ...approvedHosts];
  const browser = new EmptyProfileBrowser(join(folder, "profile"), url, hosts);
  const openInEmptyProfile = async (): Promise<boolean> => {
    const found = findBrowser(device.browserPath, { headed: true });
    return hasOwnScreen(process.env) && "path" in found && browser.open(found.path);
  };
  const closed = new AbortController();
  const waitUntilIdle = async (): Promise<void> => {
    const getMsLeft = (): number => usedAt + PREVIEW_IDLE_MINUTES * 60_000 - clock.now();
    while (getMsLeft() > 0 && !closed.signal.aborted) await clock.sleep(getMsLeft(), closed.signal);
  };
  try {
    await file.setUrl(url);
    onReady({ url, port, allowHost: (host) => gateway.allowHost(host), openInEmptyProfile });
    const failure = await rejectOnAbort(Promise.race([waitUntilIdle(), site.ended]), signal);
    if (failure) throw new UserError(`The preview has ended. ${failure}`);
    return "idle";
  } finally {
    closed.abort();
    gateway.close();
    await browser.close();
  }
}
