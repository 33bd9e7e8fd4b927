import { open, readdir, readFile, rm, truncate } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import type { Log } from "../../ports/log";
import { diskWriteError, makeFolderDurably, replaceFileAtomically, syncFolder } from "./durable";

const SEGMENT_BYTES = 4 * 1024 * 1024;
const NEWLINE = 0x0a;

interface LogSegment {
  /** The position of its first record, which is also its name. */
  first: number;
  path: string;
  /** Where each line starts, and last where the next one will. Worked out when first needed. */
  offsets?: number[];
}

/** A log as a folder of segments. Each line is a record: its CRC-32 in hex, a space, and its JSON. */
export class FileLog implements Log {
  length = 0;
  /** The last segment may end in part of a record, left by a crash or a failed write. */
  private torn = false;
  /** A rewrite moves every line after the first that it changes, so nothing may run beside one. */
  private readonly inTurn = createMutex();

  private constructor(
    private readonly folder: string,
    private readonly segments: LogSegment[],
    private readonly segmentBytes: number,
  ) {}

  static async open(folder: string, segmentBytes: number = SEGMENT_BYTES): Promise<FileLog> {
    const names = (await readdir(folder).catch(ignoreMissingFile)) ?? [];
    const segments: LogSegment[] = names
      .filter((name) => /^\d{12}\.log$/.test(name))
      .sort()
      .map((name) => ({ first: Number.parseInt(name, 10), path: join(folder, name) }));
    const log = new FileLog(folder, segments, segmentBytes);
    const last = segments.at(-1);
    if (last) {
      const bytes = await readFile(last.path);
      last.offsets = findLineOffsets(bytes);
      log.length = last.first + last.offsets.length - 1;
      log.torn = last.offsets.at(-1) !== bytes.length;
    }
    return log;
  }

  read(from: number, to: number): Promise<unknown[]> {
    return this.inTurn(() => this.readNow(from, to));
  }

  append(records: readonly unknown[]): Promise<void> {
    return this.inTurn(() => this.appendNow(records));
  }

  rewrite(change: (record: unknown) => unknown): Promise<boolean> {
    return this.inTurn(async () => {
      let changed = false;
      await this.trim();
      for (const segment of this.segments) {
        const records = await readSegment(segment, 0, Infinity);
        const before = Buffer.concat(records.map(encodeRecord));
        const after = Buffer.concat(records.map((record) => encodeRecord(change(record))));
        if (after.equals(before)) continue;
        try {
          await replaceFileAtomically(segment.path, after);
        } catch (error) {
          throw diskWriteError(this.folder, error);
        } finally {
          segment.offsets = findLineOffsets(await readFile(segment.path));
        }
        changed = true;
      }
      return changed;
    });
  }

  clear(): Promise<void> {
    return this.inTurn(async () => {
      await rm(this.folder, { recursive: true, force: true });
      this.segments.length = this.length = 0;
      this.torn = false;
    });
  }

  private async readNow(from: number, to: number): Promise<unknown[]> {
    const end = Math.min(to, this.length);
    const records: unknown[] = [];
    while (from + records.length < end) {
      const position = from + records.length;
      const segment = this.segments.findLast(({ first }) => first <= position);
      const found = segment ? await readSegment(segment, position - segment.first, end - segment.first) : [];
      if (found.length === 0) throw damagedLogError(`Record ${position} is missing from ${this.folder}`);
      for (const record of found) records.push(record);
    }
    return records;
  }

  private async appendNow(records: readonly unknown[]): Promise<void> {
    const lines = records.map(encodeRecord);
    try {
      await this.trim();
      const { path, offsets } = await this.writableSegment();
      const file = await open(path, "a", 0o600);
      try {
        this.torn = true;
        await file.writeFile(Buffer.concat(lines));
        await file.datasync();
      } finally {
        await file.close();
      }
      this.torn = false;
      for (const line of lines) offsets.push((offsets.at(-1) ?? 0) + line.length);
      this.length += lines.length;
    } catch (error) {
      // Should this fail too, the next append tries again before it writes.
      await this.trim().catch(() => undefined);
      throw diskWriteError(this.folder, error);
    }
  }

  private async trim(): Promise<void> {
    const last = this.segments.at(-1);
    if (this.torn && last) await truncate(last.path, last.offsets?.at(-1));
    this.torn = false;
  }

  private async writableSegment(): Promise<Required<LogSegment>> {
    const last = this.segments.at(-1);
    if (last?.offsets && (last.offsets.at(-1) ?? 0) < this.segmentBytes) return { ...last, offsets: last.offsets };
    const path = join(this.folder, `${String(this.length).padStart(12, "0")}.log`);
    await makeFolderDurably(this.folder);
    await (await open(path, "a", 0o600)).close();
    await syncFolder(this.folder);
    const segment = { first: this.length, path, offsets: [0] };
    this.segments.push(segment);
    return segment;
  }
}

async function readSegment(segment: LogSegment, fromLine: number, toLine: number): Promise<unknown[]> {
  segment.offsets ??= findLineOffsets(await readFile(segment.path));
  const offsets = segment.offsets.slice(fromLine, toLine + 1);
  const [start = 0, ...ends] = offsets;
  const bytes = Buffer.alloc((ends.at(-1) ?? start) - start);
  const file = await open(segment.path, "r");
  await file.read(bytes, 0, bytes.length, start).finally(() => file.close());
  return ends.map((end, index) => {
    const line = bytes.subarray((offsets[index] ?? 0) - start, end - start - 1);
    const json = line.subarray(9);
    if (line.toString("latin1", 0, 8) !== crc32Hex(json)) {
      throw damagedLogError(`Line ${fromLine + index + 1} of ${segment.path} is damaged`);
    }
    return JSON.parse(json.toString()) as unknown;
  });
}

function findLineOffsets(bytes: Buffer): number[] {
  const offsets = [0];
  for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) offsets.push(at + 1);
  return offsets;
}

function encodeRecord(record: unknown): Buffer {
  const json = JSON.stringify(record);
  return Buffer.from(`${crc32Hex(json)} ${json}\n`);
}

export function crc32Hex(content: string | Uint8Array): string {
  return crc32(content).toString(16).padStart(8, "0");
}

function damagedLogError(what: string): UserError {
  return new UserError(
    `${what}. Nothing has been changed. Restore it from a backup, or move its store's folder aside to start afresh.`,
  );
}
