import * as z from "zod";
import { RememberedNote } from "../domain/knowledge/note";
import { RecallQuery } from "../domain/knowledge/recall";
import { Attachment } from "../domain/messages/attachment";
import { ModelStatus } from "../domain/outage";
import { AddChangesCall, AddChangesOutcome, CheckBatchCall, CheckBatchOutcome } from "../domain/merging/queue-checks";
import { DeviceCall, PreparedWorktree } from "../domain/sessions/device-call";
import { DEVICE_ENTRY_KINDS, InboxMessage, SessionEntry, SessionRecord } from "../domain/sessions/entry";
import type { PositionedProposal } from "../domain/sessions/proposal";
import { OutputOffsets, RunningOutput } from "../domain/sessions/running-output";
import { Approval, Permission } from "../domain/tickets/approval";
import { Need } from "../domain/tickets/need";
import { Ticket } from "../domain/tickets/ticket";
import { Base, ChangedFile, CommitRange, Worktree } from "../domain/tickets/worktree";
import { MemberName } from "./tokens";

// The calls between a hub, its loops and its devices, which may run different versions. So never rename a method or a
// field. Ticket ids become paths, and commits become git's arguments, so their schemas are strict.

const ticket = z.hex().min(1);
const commit = z.hex().min(1);
const position = z.int().min(0);
const bytes = z.base64();
const nothing = z.void();
const noInput = z.object({});
const ticketRef = z.object({ ticket });
const runRef = ticketRef.extend({ run: z.number() });
const subAgentId = z.string().regex(/^[ar]\d+$/);
const sessionRef = runRef.extend({ agent: subAgentId.optional() });
const sessionPosition = sessionRef.extend({ position });
const gitName = z.string().regex(/^[^-+\s:][^\s:]*$/);

function method<I extends z.ZodType<object>, O extends z.ZodType>(input: I, output: O): { input: I; output: O } {
  return { input, output };
}

/** The Temporal server that the hub uses, and the task queue to poll there. */
export const TemporalQueue = z.object({ address: z.string(), namespace: z.string(), queue: z.string() });
export type TemporalQueue = z.infer<typeof TemporalQueue>;

/** Means that another process has written to the session. Other processes compare this text, so never change it. */
export const STALE_POSITION = "The session has moved on.";

/** Reports why a run cannot continue. The reason goes to the hub and not to Temporal, which no erasure reaches. */
const failed = method(runRef.extend({ reason: z.string() }), nothing);

export const loopToHub = {
  hello: method(noInput, TemporalQueue),
  /** Returns the session's length, and the model's name if the ticket does not use the default. */
  open: method(sessionRef, z.object({ length: position, model: z.string().optional() })),
  read: method(sessionRef.extend({ from: position, to: position }), z.array(z.unknown())),
  append: method(sessionPosition.extend({ records: z.array(SessionRecord) }), nothing),
  /** Leaves device calls on the hub, for the device to fetch with `calls`. */
  order: method(sessionPosition.extend({ calls: z.array(DeviceCall) }), nothing),
  /** Saves why a sub-agent cannot continue. The Worker's next step reads that with `pauseOf`. */
  pause: method(sessionRef.extend({ entry: SessionEntry }), nothing),
  pauseOf: method(sessionRef, SessionEntry),
  picture: method(z.object({ id: z.hex() }), bytes),
  modelStatus: method(ModelStatus, nothing),
  /** Loops of earlier releases report with this whether a model call has failed. */
  provider: method(z.object({ failure: z.string().optional() }), nothing),
  failed,
  /** Loops of earlier releases show an alert about the model with this, and clear it with no message. */
  trouble: method(z.object({ message: z.string().optional() }), nothing),

  // The remaining methods are those of `WorkerHost`.
  ticket: method(ticketRef, Ticket),
  inbox: method(ticketRef.extend({ after: z.number() }), z.array(InboxMessage)),
  /** The proposals are not validated here, because the journal validates the events that they become. */
  propose: method(runRef.extend({ session: z.string(), proposals: z.array(z.custom<PositionedProposal>()) }), nothing),
  approvals: method(noInput, z.array(Approval)),
  decision: method(ticketRef.extend({ need: z.string(), permission: Permission }), z.boolean().optional()),
  overBudget: method(ticketRef, Need.optional()),
  recall: method(RecallQuery, z.string()),
  memory: method(ticketRef, z.array(RememberedNote)),
};

export const DeviceHello = z.object({
  name: MemberName,
  /** A random id that is new in each process. */
  boot: z.uuid(),
  /** Whose tickets the device takes. If the list is empty, it takes those of the name on its token. */
  people: z.array(z.string()),
  /** Whether the device has the store that `move-up` copied. If so, it also takes that store's `user` tickets. */
  moved: z.boolean(),
  slots: z.int().min(1),
  worktrees: z.array(ticket),
});
export type DeviceHello = z.infer<typeof DeviceHello>;

export const RunAssignment = z.object({
  requester: z.string(),
  base: Base.nullable(),
  /** Whether the ticket comes from untrusted input, so that only its set-up command gets the network. */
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
  leave: method(noInput, nothing),
  assignment: method(runRef, RunAssignment),
  failed,
  /** Reports that the worktree is ready, so that the hub writes the session's opening entries. */
  begun: method(sessionRef.extend({ preparation: PreparedWorktree }), nothing),
  /** Returns nothing if the outcomes are recorded already, or a new hub lacks the calls. The next step then decides. */
  calls: method(sessionPosition, z.array(DeviceCall).optional()),
  record: method(sessionPosition.extend({ entries: z.array(EntryFromDevice).min(1) }), nothing),
  /** Returns nothing if the ticket's cap on pictures leaves no room. */
  savePicture: method(ticketRef.extend({ name: z.string(), base64: bytes }), Attachment.optional()),
};

const MovedBranch = z.object({ base: Base, tip: commit });

export const hubToDevice = {
  /** Ends the processes of every run that is not listed. */
  keepOnly: method(z.object({ runs: z.array(runRef) }), nothing),

  // These methods are those of `WorktreeHost` and `TicketBranches`. device/handlers.ts shows which is which.
  changes: method(ticketRef, z.array(ChangedFile).optional()),
  printed: method(ticketRef, z.string()),
  output: method(ticketRef.extend({ offsets: OutputOffsets }), z.array(RunningOutput)),
  save: method(ticketRef, commit.optional()),
  compare: method(CommitRange, z.array(ChangedFile)),
  patch: method(CommitRange, bytes),
  file: method(CommitRange.extend({ side: z.enum(["base", "result"]), path: z.string() }), bytes),
  pack: method(ticketRef.extend({ want: z.array(commit), have: z.array(commit) }), bytes),
  unpack: method(ticketRef.extend({ pack: bytes }), nothing),
  usage: method(noInput, z.object({ tickets: z.record(z.string(), z.number()), cache: z.number() })),
  remove: method(ticketRef.extend({ branch: z.enum(["keep", "archive", "delete"]) }), nothing),
  restore: method(ticketRef, nothing),
  tip: method(z.object({ branch: gitName }), commit.optional()),
  clearCache: method(noInput, nothing),

  // These methods are those of `BatchChecker`. `stopBatch` ends the call that is running.
  hasCommit: method(z.object({ commit }), z.boolean()),
  addChanges: method(AddChangesCall, AddChangesOutcome),
  checkBatch: method(CheckBatchCall, CheckBatchOutcome),
  stopBatch: method(noInput, nothing),
  keepBatch: method(z.object({ tickets: z.array(ticket), commit }), nothing),

  // These methods move a ticket between devices. `recent` lists commits that a pack for this device can leave out.
  recent: method(noInput, z.array(commit)),
  /** Commits and removes the ticket's worktree, and returns its branch, or nothing if the ticket has no files here. */
  branchOf: method(ticketRef, MovedBranch.optional()),
  /** Takes over a ticket from another device, once its commits have been unpacked here. */
  adopt: method(MovedBranch.extend({ ticket, requester: z.string() }), Worktree),

  // These methods are those of `RemoteRepository`. `start` fetches the default branch.
  start: method(noInput, Base.options[0].extend({ branch: z.string() })),
  lastKnown: method(noInput, Base),
  fetch: method(z.object({ ref: gitName }), commit.optional()),
  contains: method(z.object({ descendant: commit, commit }), z.boolean()),
  commit: method(
    z.object({ files: commit, parents: z.array(commit).min(1), message: z.string(), at: z.number() }),
    commit,
  ),
  push: method(z.object({ commit, branch: gitName }), nothing),
};
