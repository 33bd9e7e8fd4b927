import * as z from "zod";
import { RememberedNote } from "../domain/knowledge/note";
import { RecallQuery } from "../domain/knowledge/recall";
import { DeviceCall, PreparedWorktree } from "../domain/sessions/device-call";
import { DEVICE_ENTRY_KINDS, InboxMessage, SessionEntry, SessionRecord } from "../domain/sessions/entry";
import type { PositionedProposal } from "../domain/sessions/proposal";
import { OutputOffsets, RunningOutput } from "../domain/sessions/running-output";
import { Approval, Permission } from "../domain/tickets/approval";
import { Need } from "../domain/tickets/need";
import { Ticket } from "../domain/tickets/ticket";
import { Base, ChangedFile, CommitRange, Worktree } from "../domain/tickets/worktree";
import { MemberName } from "./tokens";

// What a hub, its loops and its devices ask of each other. Ids become paths and commits git's arguments, so their
// forms are strict.

const ticket = z.hex().min(1);
const commit = z.hex().min(1);
const position = z.int().min(0);
const bytes = z.base64();
const nothing = z.void();
const aTicket = z.object({ ticket });
const run = aTicket.extend({ run: z.number() });
const seat = run.extend({
  agent: z
    .string()
    .regex(/^a\d+$/)
    .optional(),
});
const place = seat.extend({ position });
const gitName = z.string().regex(/^[^-+\s:][^\s:]*$/);

function method<I extends z.ZodType<object>, O extends z.ZodType>(input: I, output: O): { input: I; output: O } {
  return { input, output };
}

/** Where the hub has its Temporal, and the task queue to poll there. */
export const TemporalQueue = z.object({ address: z.string(), namespace: z.string(), queue: z.string() });
export type TemporalQueue = z.infer<typeof TemporalQueue>;

/** Another process has written to the session. Temporal's next attempt reads that first. */
export const STALE_POSITION = "The session has moved on.";

/** Why a run cannot go on. It goes to the hub, since no erasure reaches Temporal. */
const failed = method(run.extend({ reason: z.string() }), nothing);

export const loopToHub = {
  hello: method(z.object({}), TemporalQueue),
  open: method(seat, z.object({ length: position, model: z.string().optional() })),
  read: method(seat.extend({ from: position, to: position }), z.array(z.unknown())),
  append: method(place.extend({ records: z.array(SessionRecord) }), nothing),
  order: method(place.extend({ calls: z.array(DeviceCall) }), nothing),
  /** Keeps why a sub-agent cannot go on, for its Worker's step. */
  pause: method(seat.extend({ entry: SessionEntry }), nothing),
  pauseOf: method(seat, SessionEntry),
  picture: method(z.object({ id: z.hex() }), bytes),
  /** How a call to the model went, for the Watchdog. */
  provider: method(z.object({ failure: z.string().optional() }), nothing),
  failed,
  trouble: method(z.object({ message: z.string().optional() }), nothing),
  ticket: method(aTicket, Ticket),
  inbox: method(aTicket.extend({ after: z.number() }), z.array(InboxMessage)),
  /** The journal checks the events that they become. */
  propose: method(run.extend({ session: z.string(), proposals: z.array(z.custom<PositionedProposal>()) }), nothing),
  approvals: method(z.object({}), z.array(Approval)),
  decision: method(aTicket.extend({ need: z.string(), permission: Permission }), z.boolean().optional()),
  overBudget: method(aTicket, Need.optional()),
  recall: method(RecallQuery, z.string()),
  memory: method(aTicket, z.array(RememberedNote)),
};

export const DeviceHello = z.object({
  name: MemberName,
  /** New with each process. */
  boot: z.uuid(),
  /** Whose tickets it takes. With none, those of its token's person. */
  people: z.array(z.string()),
  /** It has the store that was moved up, and so also takes the tickets of that store's one person. */
  moved: z.boolean(),
  slots: z.int().min(1),
  worktrees: z.array(ticket),
});
export type DeviceHello = z.infer<typeof DeviceHello>;

export const RunAssignment = z.object({
  requester: z.string(),
  base: Base.nullable(),
  offline: z.boolean(),
  hadFiles: z.boolean(),
});
export type RunAssignment = z.infer<typeof RunAssignment>;

const EntryFromDevice = SessionEntry.refine(
  (entry) => DEVICE_ENTRY_KINDS.some((kind) => kind === entry.kind) && !("effect" in entry),
  "A device cannot record that.",
);

export const deviceToHub = {
  hello: method(DeviceHello, TemporalQueue.extend({ device: z.string(), owner: z.string() })),
  leave: method(z.object({}), nothing),
  assignment: method(run, RunAssignment),
  failed,
  begun: method(seat.extend({ preparation: PreparedWorktree }), nothing),
  /** Nothing, if they are recorded already or a new hub does not know of them. The next step then says what is due. */
  calls: method(place, z.array(DeviceCall).optional()),
  record: method(place.extend({ entries: z.array(EntryFromDevice).min(1) }), nothing),
};

const MovedBranch = z.object({ base: Base, tip: commit });

export const hubToDevice = {
  /** Ends the processes of every other run. */
  keepOnly: method(z.object({ runs: z.array(run) }), nothing),
  changes: method(aTicket, z.array(ChangedFile).optional()),
  printed: method(aTicket, z.string()),
  output: method(aTicket.extend({ offsets: OutputOffsets }), z.array(RunningOutput)),
  save: method(aTicket, commit.optional()),
  patch: method(CommitRange, bytes),
  file: method(CommitRange.extend({ side: z.enum(["base", "result"]), path: z.string() }), bytes),
  pack: method(aTicket.extend({ want: z.array(commit), have: z.array(commit) }), bytes),
  unpack: method(aTicket.extend({ pack: bytes }), nothing),
  usage: method(z.object({}), z.object({ tickets: z.record(z.string(), z.number()), cache: z.number() })),
  remove: method(aTicket.extend({ branch: z.enum(["keep", "archive", "delete"]) }), nothing),
  restore: method(aTicket, nothing),
  tip: method(z.object({ branch: gitName }), commit.optional()),
  clearCache: method(z.object({}), nothing),
  recent: method(z.object({}), z.array(commit)),
  /** Commits what is in the ticket's worktree, and removes that. Nothing, if the ticket has no files here. */
  branchOf: method(aTicket, MovedBranch.optional()),
  /** Takes over a ticket from another device, once its commits have been unpacked here. */
  adopt: method(MovedBranch.extend({ ticket, requester: z.string() }), Worktree),
  start: method(z.object({}), Base.options[0].extend({ branch: z.string() })),
  lastKnown: method(z.object({}), Base),
  fetch: method(z.object({ ref: gitName }), commit.optional()),
  contains: method(z.object({ descendant: commit, commit }), z.boolean()),
  commit: method(
    z.object({ files: commit, parents: z.array(commit).min(1), message: z.string(), at: z.number() }),
    commit,
  ),
  push: method(z.object({ commit, branch: gitName }), nothing),
};
