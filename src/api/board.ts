import * as z from "zod";
import { PictureComment } from "../domain/browser/picture-comment";
import { PageEvidence } from "../domain/browser/pictures";
import { LandingRequest } from "../domain/merging/landing";
import { TicketOptions } from "../domain/messages/trigger";
import type { RpcResponse } from "../lib/rpc/peer";
import type { ChangeNotice, MethodOutput } from "./methods";

// The board imports every type that it needs from this file.
export type { MarkedArea } from "../domain/browser/picture-comment";
export type { PageEvidence } from "../domain/browser/pictures";
export type { ChannelHealth } from "../domain/messages/channel";
export type { CheckWithOutput, Evidence, TicketResult } from "../domain/verification/evidence";
export type { Review, ReviewFinding } from "../domain/review/review";
export type { FileListing, ResultSummary } from "../domain/review/summary";
export type { Finding } from "../domain/watchdog/finding";
export type { LandingPreview, LandingRequest } from "../domain/merging/landing";
export type { QueueingOutcome } from "../core/merging/client-side/deps";
export type { Note } from "../domain/knowledge/note";
export type { RoutingChoices } from "../domain/messages/routing-case";
export type { InboxItem } from "../domain/tickets/inbox";
export type { Need } from "../domain/tickets/need";
export type { TicketConflict, NeedRow, Overview, UnroutedMessage } from "../domain/tickets/overview";
export type { RepositoryStatus } from "../domain/repository-summary";
export type { Spend } from "../domain/sessions/spend";
export type { ToolCall } from "../domain/sessions/model";
export type { Reply } from "../domain/replies/reply";
export type { EntryOf, SessionRecord } from "../domain/sessions/entry";
export type { TicketStatus } from "../domain/tickets/status";
export type { Ticket } from "../domain/tickets/ticket";
export type { Trigger } from "../domain/messages/trigger";
export type { ChangedFile } from "../domain/tickets/worktree";
export type { ChangeNotice, MethodInput, MethodName, MethodOutput } from "./methods";

/** What the board can ask of the editor that shows it. */
export const BoardRequest = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("ready") }),
  z.object({
    kind: z.literal("call"),
    name: z.string(),
    input: z.unknown(),
    /** The page makes the call to keep itself up to date, and not because the person has done something. */
    isRefresh: z.boolean().optional(),
  }),
  z.object({
    kind: z.literal("send"),
    text: z.string(),
    ticket: z.string().optional(),
    /** A second message with the same key is not stored again. */
    key: z.string().optional(),
    /** The attachments, by the ids that `saveDraftFile` returned. */
    files: z.array(z.object({ id: z.uuid(), name: z.string() })).optional(),
    ...TicketOptions.shape,
  }),
  /** Saves an attachment of a message that is not sent yet, and answers with the attachment's id. */
  z.object({ kind: z.literal("saveDraftFile"), base64: z.string() }),
  z.object({ kind: z.literal("deleteDraftFile"), id: z.uuid() }),
  z.object({ kind: z.literal("selectRepository"), root: z.string() }),
  /** Answers with the `RepositoryStatus` of each other repository on the machine that has work or needs. */
  z.object({ kind: z.literal("listOtherRepositories") }),
  /** Answers whether it is known how the project's site starts. */
  z.object({ kind: z.literal("hasSite") }),
  z.object({ kind: z.literal("previewLanding"), ticket: z.string() }),
  z.object({ kind: z.literal("cancelLanding"), ticket: z.string() }),
  z.object({ kind: z.literal("land"), landing: LandingRequest }),
  /** Says yes to these commits, and answers at once with a `QueueingOutcome`. */
  z.object({ kind: z.literal("queue"), landings: z.array(z.object({ ticket: z.string(), commit: z.string() })) }),
  /** Asks first only if other tickets depend on this one, and answers whether it was discarded. */
  z.object({ kind: z.literal("discard"), ticket: z.string() }),
  z.object({ kind: z.literal("inboxShown"), isShown: z.boolean() }),
  /** The person is active on this ticket's page or inbox item, or with no ticket has left it. */
  z.object({ kind: z.literal("attention"), ticket: z.string().optional() }),
  z.object({
    kind: z.literal("review"),
    ticket: z.string(),
    result: z.number().optional(),
    /** Shows only what is new since this earlier result. */
    since: z.number().optional(),
    path: z.string().optional(),
    line: z.number().optional(),
    /** Includes the generated files. */
    unfolded: z.boolean().optional(),
  }),
  z.object({ kind: z.literal("openPictures"), ticket: z.string(), page: PageEvidence }),
  z.object({ kind: z.literal("commentOnPicture"), comment: PictureComment }),
  z.object({ kind: z.literal("openFile"), ticket: z.string(), path: z.string() }),
  /** Asks the person for a ticket, and gives the trigger to it. */
  z.object({ kind: z.literal("pickTicket"), trigger: z.string(), evaluation: z.int().optional() }),
  z.object({
    kind: z.literal("command"),
    command: z.enum([
      "setUpModel",
      "setSecret",
      "takeTour",
      "endTour",
      "openFolder",
      "openRepository",
      "setUpProject",
      "showTicket",
      "retryTicket",
      "discardTicket",
      "undo",
      "previewTicket",
      "openWorktree",
      "openTerminal",
      "cleanUp",
      "connectChannel",
      "attachToHub",
      "enableDevice",
      "retireDevice",
      "detachFromHub",
      "createPullRequest",
      "eraseTicket",
      "eraseThread",
      "addSpecialist",
      "showLandingRules",
    ]),
    /** The command's argument: a ticket's id. Some commands take a note's id, a thread or a repository instead. */
    subject: z.string().optional(),
  }),
]);
export type BoardRequest = z.infer<typeof BoardRequest>;

export const MessageFromBoard = z.object({ id: z.number(), request: BoardRequest });
export type MessageFromBoard = z.infer<typeof MessageFromBoard>;

/** What the board shows: the open folder's work, the tour's, or nothing because no folder is open. */
export type BoardMode = "folder" | "tour" | "none";

export interface BoardContext {
  mode: BoardMode;
  /** The window's repositories, and the root of the one that the board shows. */
  repositories: { root: string; name: string; needs: number }[];
  root?: string;
  /** The addresses of that repository's hub, joined by commas, if it has a hub. */
  hub?: string;
}

/** A page of the board: a ticket's page, with the merge form if `landing`, the inbox, or else the home page. */
export interface BoardTarget {
  ticket?: string;
  landing?: boolean;
  /** The inbox starts at this item, if one is named. */
  inbox?: { item?: string };
}

/** The editor sends these in arrays. */
export type MessageToBoard =
  | { kind: "status"; status: MethodOutput<"status"> }
  | { kind: "answer"; id: number; answer: RpcResponse }
  | { kind: "changes"; changes: ChangeNotice[] }
  | { kind: "context"; context: BoardContext }
  | { kind: "show"; target: BoardTarget };
