import * as z from "zod";
import { maskSecrets } from "../../lib/redaction";

/** For each command that a reader has seen, by its `id`, the `offset` that it was last given. */
export const OutputOffsets = z.record(z.string(), z.number());
export type OutputOffsets = z.infer<typeof OutputOffsets>;

/** The new whole lines of a command that is still running. The session gets its output only when the Worker looks. */
export const RunningOutput = z.object({ id: z.string(), command: z.string(), text: z.string(), offset: z.number() });
export type RunningOutput = z.infer<typeof RunningOutput>;

export function maskRunningOutput(running: RunningOutput[], secrets: string[]): RunningOutput[] {
  return running.map((one) => ({
    ...one,
    command: maskSecrets(one.command, secrets),
    text: maskSecrets(one.text, secrets),
  }));
}
