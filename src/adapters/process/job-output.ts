import { closeSync, constants, ftruncateSync, openSync, readSync, writeSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { getErrorMessage } from "../../lib/errors";
import { formatCount, sliceWholeCharacters } from "../../lib/text";

/** A reader gets only the head and the tail of a long output. */
const HEAD_BYTES = 6000;
const TAIL_BYTES = 14_000;
/** This many characters are dropped at each cut, so that the cut can move to the edge of a whole character. */
const CUT_MARGIN = 32;
/** A file that would grow beyond this size keeps only its first and its last `KEPT_BYTES`. */
const MAX_FILE_BYTES = 16_000_000;
const KEPT_BYTES = 2_000_000;
/** This text stands where an output file has lost its middle. */
export const OUTPUT_GAP_MARKER = "\n[Output was dropped here.]\n";

/** Keeps what a job prints in a file of bounded size. Offsets count all printed bytes, including dropped ones. */
export class JobOutput {
  private fd: number | undefined;
  private fileBytes = 0;
  private droppedBytes = 0;
  private writeFailure: string | undefined;

  constructor(private readonly path: string) {
    this.fd = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC | constants.O_NOFOLLOW);
  }

  /** Writes synchronously, so that nothing piles up in memory, however fast the job prints. */
  append(bytes: Buffer): void {
    if (this.fd === undefined) return;
    try {
      if (this.fileBytes + bytes.length > MAX_FILE_BYTES) this.dropMiddle(this.fd);
      this.fileBytes += writeSync(this.fd, bytes, 0, bytes.length, this.fileBytes);
    } catch (error) {
      this.writeFailure = `[Some output was lost: ${getErrorMessage(error)}]`;
    }
  }

  /** Returns the latest whole lines. An unfinished line is held back, so that a secret in it is never cut in two. */
  readLinesSince(offset: number): { text: string; offset: number } {
    const start = Math.max(0, offset - this.droppedBytes, this.fileBytes - TAIL_BYTES);
    const bytes = this.readBytes(start);
    const length = Math.max(bytes.lastIndexOf("\n"), bytes.lastIndexOf("\r")) + 1;
    if (length === 0) return { text: "", offset };
    const skipsLines = start + this.droppedBytes > offset;
    const lines = renderAsTerminal(bytes.toString("utf8", skipsLines ? bytes.indexOf("\n") + 1 : 0, length));
    const text = skipsLines ? `[Earlier lines are left out here.]\n${lines}` : lines;
    return { text, offset: start + this.droppedBytes + length };
  }

  /** Returns the output from `offset` on, or its head and tail if it is long, and the offset to continue from. */
  readSince(offset: number): { text: string; offset: number } {
    const endOffset = this.fileBytes + this.droppedBytes;
    const start = offset < KEPT_BYTES ? offset : Math.max(KEPT_BYTES, offset - this.droppedBytes);
    const isLong = this.fileBytes - start > HEAD_BYTES + TAIL_BYTES;
    const tailBytes = this.readBytes(isLong ? this.fileBytes - TAIL_BYTES : start);
    // The decoder holds back a character that is only half written, which the next read then gets.
    const tail = new StringDecoder().write(tailBytes);
    const unreadBytes = Math.max(0, tailBytes.length - Buffer.byteLength(tail));
    const pieces = isLong ? this.abridge(start, endOffset - offset, tail) : [tail];
    const text = pieces.map(renderAsTerminal).concat(this.writeFailure ?? []);
    return { text: text.join("\n"), offset: endOffset - unreadBytes };
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  /** Returns the head, a note of what is left out, and the tail. */
  private abridge(start: number, totalBytes: number, tail: string): string[] {
    const head = this.readBytes(start, start + HEAD_BYTES).toString();
    const inFile = this.droppedBytes > 0 ? "The start and the end of the output are" : "All the output is";
    return [
      sliceWholeCharacters(head, 0, head.length - CUT_MARGIN),
      `[About ${formatCount(totalBytes - HEAD_BYTES - TAIL_BYTES, "byte")} are cut here. ${inFile} in ${this.path}]`,
      sliceWholeCharacters(tail, CUT_MARGIN, tail.length),
    ];
  }

  private dropMiddle(fd: number): void {
    const tail = Buffer.concat([Buffer.from(OUTPUT_GAP_MARKER), this.readBytes(this.fileBytes - KEPT_BYTES)]);
    ftruncateSync(fd, KEPT_BYTES);
    writeSync(fd, tail, 0, tail.length, KEPT_BYTES);
    this.droppedBytes += this.fileBytes - KEPT_BYTES - tail.length;
    this.fileBytes = KEPT_BYTES + tail.length;
  }

  private readBytes(start: number, end = this.fileBytes): Buffer {
    const bytes = Buffer.alloc(Math.max(0, end - start));
    const fd = this.fd ?? openSync(this.path, "r");
    try {
      return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, start));
    } finally {
      if (fd !== this.fd) closeSync(fd);
    }
  }
}

/** Removes colours, and keeps only the last state of a line that was redrawn, such as a progress bar. */
function renderAsTerminal(output: string): string {
  const lines = stripVTControlCharacters(output).split("\n");
  const lastStates = lines.map((line) => line.split("\r").findLast(Boolean) ?? "");
  return lastStates.join("\n").trimEnd();
}
