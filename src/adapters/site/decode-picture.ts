import { setImmediate as yieldToEvents } from "node:timers/promises";
import type { PNG } from "pngjs";

/** A sandbox has written the picture, and a small file can claim a size that fills the memory. */
const MAX_PIXELS = 4_000_000;
const HEADER = { width: 16, height: 20, interlacing: 28 };

/** Returns undefined unless this is an ordinary PNG file of a bearable size. */
export async function decodePicture(base64: string): Promise<PNG | undefined> {
  const { PNG } = await import("pngjs");
  await yieldToEvents();
  try {
    const bytes = Buffer.from(base64, "base64");
    const pixels = bytes.readUInt32BE(HEADER.width) * bytes.readUInt32BE(HEADER.height);
    return pixels <= MAX_PIXELS && bytes[HEADER.interlacing] === 0 ? PNG.sync.read(bytes) : undefined;
  } catch {
    return undefined;
  }
}
