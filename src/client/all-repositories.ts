import { existsSync } from "node:fs";
import { basename } from "node:path";
import { movedMarkerPath } from "../adapters/disk/store-folder";
import { readSummaries } from "../adapters/disk/summary-files";
import { connectToSocket } from "../api/transports/local-socket";
import type { RepositoryStatus, RepositorySummary } from "../domain/repository-summary";
import { getEndOfDay, sumDayCosts } from "../domain/tickets/budget";
import { readOwnerFile } from "../host/owner-socket";

interface MachineStatus {
  /** Those with the most needs come first. */
  repositories: RepositoryStatus[];
  /** Today's cost includes that of repositories that have since been deleted. */
  today: ReturnType<typeof sumDayCosts>;
}

/** Says what goes on in each repository that has a store in `home`, but for the stores in `except`. It opens none. */
export async function readMachineStatus(home: string, except: string[] = []): Promise<MachineStatus> {
  const found = await readSummaries(home, except);
  const today = getEndOfDay(Date.now());
  const present = found.filter(
    ({ store, summary }) => existsSync(summary.repository) && !existsSync(movedMarkerPath(store)),
  );
  const repositories = await Promise.all(present.map(({ store, summary }) => toStatus(store, summary, today)));
  return {
    repositories: repositories.sort((a, b) => b.needs - a.needs || a.name.localeCompare(b.name)),
    today: sumDayCosts(
      found.map(({ summary }) => summary.day),
      today,
    ),
  };
}

async function toStatus(store: string, summary: RepositorySummary, today: number): Promise<RepositoryStatus> {
  const { repository, workspace, running, queued, needs, titles, isHeldUp, day } = summary;
  const { costUsd, estimatedUsd } = sumDayCosts([day], today);
  const host = await findHost(store);
  return {
    name: basename(repository),
    repository,
    workspace: existsSync(workspace) ? workspace : repository,
    host,
    running: host ? running : 0,
    queued: host ? queued : queued + running,
    needs,
    titles,
    isHeldUp,
    costUsd,
    estimatedUsd,
  };
}

/** A killed host leaves its file, but no longer listens. Trying its lock instead would briefly take that lock. */
async function findHost(store: string): Promise<RepositoryStatus["host"]> {
  const owner = await readOwnerFile({ store });
  const client = owner && (await connectToSocket(owner.address));
  client?.close();
  return owner && client ? { kind: owner.kind ?? "unknown", pid: owner.pid } : null;
}
