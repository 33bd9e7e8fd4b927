import * as z from "zod";
import { maskSecrets } from "../../lib/redaction";

/** Maps the `id` of each command that a reader has seen to the last `offset` that the reader was given. */
export const OutputOffsets = z.record(z.string(), z.number());
export type OutputOffsets = z.infer<typeof OutputOffsets>;

/** Holds the new whole lines of a running command. The session gets that output only when the Worker asks for it. */
export const RunningOutput = z.object({ id: z.string(), command: z.string(), text: z.string(), offset: z.number() });
export type RunningOutput = z.infer<typeof RunningOutput>;

export function maskRunningOutput(running: RunningOutput[], secrets: string[]): RunningOutput[] {
  const mask = (text: string): string => maskSecrets(text, secrets);
  return running.map((output) => ({ ...output, command: mask(output.command), text: mask(output.text) }));
}
