import { mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isProcessAlive } from "../process/process-table";

/** A claim that has not been renewed for this long belongs to a suspended process, or to an id that was used again. */
const STALE_MS = 30_000;
const RENEW_MS = 10_000;
const FILE_NAME = /^(\d+)-(\d+)-\w+\.(running|waiting)$/;

export interface TurnClaim {
  id: string;
  /** Waiting claims get their turns in the order of this time. */
  since: number;
  state: "running" | "waiting";
}

/**
 * Shows claims to the machine's other processes, as empty files. Errors are ignored, because on a full disk the process
 * can still order its own claims.
 */
export class ClaimFiles {
  private readonly writtenAt = new Map<string, number>();

  constructor(private readonly folder: string) {}

  /** Replaces the claims that were published before. Call it every few seconds while there are any. */
  async publish(claims: TurnClaim[]): Promise<void> {
    const names = claims.map(({ id, since, state }) => `${since}-${process.pid}-${id}.${state}`);
    const due = names.filter((name) => Date.now() - (this.writtenAt.get(name) ?? 0) > RENEW_MS);
    if (due.length > 0) await mkdir(this.folder, { recursive: true, mode: 0o700 }).catch(() => undefined);
    for (const name of due) {
      this.writtenAt.set(name, Date.now());
      await writeFile(join(this.folder, name), "").catch(() => undefined);
    }
    for (const name of this.writtenAt.keys()) {
      if (names.includes(name)) continue;
      this.writtenAt.delete(name);
      await this.remove(name);
    }
  }

  async readOthers(): Promise<TurnClaim[]> {
    const names = (await readdir(this.folder).catch(() => [])).filter((name) => !this.writtenAt.has(name));
    return (await Promise.all(names.map((name) => this.readLiveClaim(name)))).flatMap((claim) => claim ?? []);
  }

  private async readLiveClaim(name: string): Promise<TurnClaim | undefined> {
    const [, since, pid, state] = FILE_NAME.exec(name) ?? [];
    if (!state) return undefined;
    const stats = await stat(join(this.folder, name)).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs < STALE_MS && isProcessAlive(Number(pid)))
      return { id: name, since: Number(since), state: state === "running" ? "running" : "waiting" };
    await this.remove(name);
    return undefined;
  }

  private remove(name: string): Promise<void> {
    return rm(join(this.folder, name), { force: true }).catch(() => undefined);
  }
}
