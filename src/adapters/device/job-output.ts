import { type FileHandle, open } from "node:fs/promises";
import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { ifMissing } from "../../domain/refusal";
import { count, sliceWhole } from "../../domain/text";

const HEAD_BYTES = 6000;
const TAIL_BYTES = 14_000;
/** Characters dropped at each cut, so that the cut can move to the edge of a whole one. */
const MARGIN = 32;

/** What a job has printed from `offset` on, as its head and tail if that is long, and the offset to go on from. */
export async function outputSince(path: string, offset: number): Promise<{ text: string; offset: number }> {
  const file = await open(path, "r").catch(ifMissing);
  if (!file) return { text: "", offset };
  try {
    const { size } = await file.stat();
    const long = size - offset > HEAD_BYTES + TAIL_BYTES;
    const bytes = await bytesOf(file, long ? size - TAIL_BYTES : offset, size);
    // A character that is only half written waits for the next look.
    const tail = new StringDecoder().write(bytes);
    const unread = Math.max(0, bytes.length - Buffer.byteLength(tail));
    if (!long) return { text: tidy(tail), offset: size - unread };
    const head = (await bytesOf(file, offset, offset + HEAD_BYTES)).toString();
    const cut = `[About ${count(size - offset - HEAD_BYTES - TAIL_BYTES, "byte")} are cut here. All the output is in ${path}]`;
    const parts = [sliceWhole(head, 0, head.length - MARGIN), cut, sliceWhole(tail, MARGIN, tail.length)];
    return { text: parts.map(tidy).join("\n"), offset: size - unread };
  } finally {
    await file.close();
  }
}

async function bytesOf(file: FileHandle, from: number, to: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(Math.max(0, to - from)), position: from });
  return buffer.subarray(0, bytesRead);
}

/** As a terminal would leave it: no colours, and of a line that was drawn over, only its last state. */
function tidy(output: string): string {
  const lines = stripVTControlCharacters(output).split("\n");
  return lines
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();
}
