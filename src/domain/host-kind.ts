import * as z from "zod";

/** The kind of process that owns a repository's store. A `command` is one such as `superagent serve` or `run`. */
export const HostKind = z.enum(["window", "background", "command"]);
export type HostKind = z.infer<typeof HostKind>;

/** A host of an earlier release names no kind, and one of a later release may name an unknown one. */
export const ReportedHostKind = HostKind.optional().catch(undefined);
