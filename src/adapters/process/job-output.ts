import { closeSync, constants, ftruncateSync, openSync, readSync, writeSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { getErrorMessage } from "../../lib/errors";
import { formatCount, sliceWholeCharacters } from "../../lib/text";

const HEAD_BYTES = 6000;
const TAIL_BYTES = 14_000;
/** Characters dropped at each cut, so that the cut can move to the edge of a whole one. */
const CUT_MARGIN_CHARACTERS = 32;
/** A file that reaches its limit is cut down to its first and its last part. */
const MAX_FILE_BYTES = 16_000_000;
const KEPT_BYTES = 2_000_000;
const GAP_MARKER = Buffer.from("\n[Output was dropped here.]\n");

/** Whether an output file has lost its middle. */
export function wasOutputCut(output: string): boolean {
  return output.includes(GAP_MARKER.toString());
}

/** What a job prints, in a file of bounded size. Offsets count all that it has printed. */
export class JobOutput {
  private file: number | undefined;
  private size = 0;
  private dropped = 0;
  private trouble: string | undefined;

  constructor(private readonly path: string) {
    this.file = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC | constants.O_NOFOLLOW);
  }

  /** It writes at once, so that nothing piles up in memory, however fast the job prints. */
  append(bytes: Buffer): void {
    if (this.file === undefined) return;
    try {
      if (this.size + bytes.length > MAX_FILE_BYTES) this.cutDown(this.file);
      this.size += writeSync(this.file, bytes, 0, bytes.length, this.size);
    } catch (error) {
      this.trouble = `[Some output was lost: ${getErrorMessage(error)}]`;
    }
  }

  /** The latest lines from `offset` on. One that is not finished waits, so that neither it nor a secret in it is cut in two. */
  readLinesSince(offset: number): { text: string; offset: number } {
    const start = Math.max(0, offset - this.dropped, this.size - TAIL_BYTES);
    const bytes = this.read(start, this.size);
    const end = Math.max(bytes.lastIndexOf("\n"), bytes.lastIndexOf("\r")) + 1;
    if (end === 0) return { text: "", offset };
    const skips = start + this.dropped > offset;
    const text = renderAsTerminal(bytes.toString("utf8", skips ? bytes.indexOf("\n") + 1 : 0, end));
    return { text: skips ? `[Earlier lines are left out here.]\n${text}` : text, offset: start + this.dropped + end };
  }

  /** The output from `offset` on, as its head and tail if that is long, and the offset to go on from. */
  readSince(offset: number): { text: string; offset: number } {
    const end = this.size + this.dropped;
    const from = offset < KEPT_BYTES ? offset : Math.max(KEPT_BYTES, offset - this.dropped);
    const long = this.size - from > HEAD_BYTES + TAIL_BYTES;
    const bytes = this.read(long ? this.size - TAIL_BYTES : from, this.size);
    // A character that is only half written waits for the next look.
    const tail = new StringDecoder().write(bytes);
    const unread = Math.max(0, bytes.length - Buffer.byteLength(tail));
    const head = long ? this.read(from, from + HEAD_BYTES).toString() : "";
    const where = this.dropped > 0 ? "The start and the end of the output are" : "All the output is";
    const cut = `[About ${formatCount(end - offset - HEAD_BYTES - TAIL_BYTES, "byte")} are cut here. ${where} in ${this.path}]`;
    const parts = long
      ? [
          sliceWholeCharacters(head, 0, head.length - CUT_MARGIN_CHARACTERS),
          cut,
          sliceWholeCharacters(tail, CUT_MARGIN_CHARACTERS, tail.length),
        ]
      : [tail];
    return {
      text: [...parts.map(renderAsTerminal), ...(this.trouble ? [this.trouble] : [])].join("\n"),
      offset: end - unread,
    };
  }

  /** Nothing more will be printed. */
  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }

  private cutDown(file: number): void {
    const rest = Buffer.concat([GAP_MARKER, this.read(this.size - KEPT_BYTES, this.size)]);
    ftruncateSync(file, KEPT_BYTES);
    writeSync(file, rest, 0, rest.length, KEPT_BYTES);
    this.dropped += this.size - KEPT_BYTES - rest.length;
    this.size = KEPT_BYTES + rest.length;
  }

  private read(from: number, to: number): Buffer {
    const bytes = Buffer.alloc(Math.max(0, to - from));
    const file = this.file ?? openSync(this.path, "r");
    try {
      return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, from));
    } finally {
      if (file !== this.file) closeSync(file);
    }
  }
}

/** As a terminal would leave it: no colours, and of a line that was drawn over, only its last state. */
function renderAsTerminal(output: string): string {
  const lines = stripVTControlCharacters(output).split("\n");
  return lines
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();
}
