import { open, readdir, readFile, rm, truncate } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import type { Log } from "../../ports/log";
import { diskWriteError, makeFolderDurably, replaceFileAtomically, syncFolder } from "./durable";

export const CRC_CHARS = 8;
const SEGMENT_BYTES = 4 * 1024 * 1024;
const NEWLINE = 0x0a;

interface LogSegment {
  /** The position in the log of the segment's first record, which is also the file's name. */
  start: number;
  path: string;
  /** The byte offset of each line, followed by the offset of the next line to be written. Filled in on first use. */
  offsets?: number[];
}

/** A log as a folder of segments. Each line is a record: its CRC-32 in hex, a space, and its JSON. */
export class FileLog implements Log {
  length = 0;
  /** Whether the last segment may end in part of a record, left by a crash or a failed write. */
  private hasTornTail = false;
  /** A rewrite moves every line after the first that it changes, so no other operation may run during it. */
  private readonly mutex = createMutex();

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
      .map((name) => ({ start: Number.parseInt(name, 10), path: join(folder, name) }));
    const log = new FileLog(folder, segments, segmentBytes);
    const last = segments.at(-1);
    if (last) {
      const bytes = await readFile(last.path);
      last.offsets = findLineOffsets(bytes);
      log.length = last.start + last.offsets.length - 1;
      log.hasTornTail = last.offsets.at(-1) !== bytes.length;
    }
    return log;
  }

  read(from: number, to: number): Promise<unknown[]> {
    return this.mutex(async () => {
      const end = Math.min(to, this.length);
      const records: unknown[] = [];
      while (from + records.length < end) {
        const position = from + records.length;
        const segment = this.segments.findLast(({ start }) => start <= position);
        const found = segment ? await readSegment(segment, position - segment.start, end - segment.start) : [];
        if (found.length === 0) throw damagedLogError(`Record ${position} is missing from ${this.folder}`);
        for (const record of found) records.push(record);
      }
      return records;
    });
  }

  append(records: readonly unknown[]): Promise<void> {
    return this.mutex(async () => {
      const lines = records.map(encodeRecord);
      try {
        await this.trimTornTail();
        const { path, offsets } = await this.getWritableSegment();
        const file = await open(path, "a", 0o600);
        try {
          this.hasTornTail = true;
          await file.writeFile(Buffer.concat(lines));
          await file.datasync();
        } finally {
          await file.close();
        }
        this.hasTornTail = false;
        for (const line of lines) offsets.push((offsets.at(-1) ?? 0) + line.length);
        this.length += lines.length;
      } catch (error) {
        // If the trim fails too, the next append tries it again before it writes.
        await this.trimTornTail().catch(() => undefined);
        throw diskWriteError(this.folder, error);
      }
    });
  }

  rewrite(change: (record: unknown) => unknown): Promise<boolean> {
    return this.mutex(async () => {
      let hasChanged = false;
      await this.trimTornTail();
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
        hasChanged = true;
      }
      return hasChanged;
    });
  }

  clear(): Promise<void> {
    return this.mutex(async () => {
      await rm(this.folder, { recursive: true, force: true });
      this.segments.length = this.length = 0;
      this.hasTornTail = false;
    });
  }

  private async trimTornTail(): Promise<void> {
    const last = this.segments.at(-1);
    if (this.hasTornTail && last) await truncate(last.path, last.offsets?.at(-1));
    this.hasTornTail = false;
  }

  private async getWritableSegment(): Promise<Required<LogSegment>> {
    const last = this.segments.at(-1);
    if (last?.offsets && (last.offsets.at(-1) ?? 0) < this.segmentBytes) return { ...last, offsets: last.offsets };
    const path = join(this.folder, `${String(this.length).padStart(12, "0")}.log`);
    await makeFolderDurably(this.folder);
    await (await open(path, "a", 0o600)).close();
    await syncFolder(this.folder);
    const segment = { start: this.length, path, offsets: [0] };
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
    const json = line.subarray(CRC_CHARS + 1);
    if (line.toString("latin1", 0, CRC_CHARS) !== crc32Hex(json)) {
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
  return crc32(content).toString(16).padStart(CRC_CHARS, "0");
}

function damagedLogError(problem: string): UserError {
  return new UserError(
    `${problem}. Nothing has been changed. Restore it from a backup, or move the store's folder aside to start with an empty store.`,
  );
}
