import * as z from "zod";
import { LandingOrder } from "../domain/landing";
import { Wishes } from "../domain/trigger";
import type { Answer } from "./peer";
import type { Change } from "./table";

export type { Health } from "../domain/channel";
export type { CheckRun, Evidence, Result } from "../domain/evidence";
export type { Finding } from "../domain/finding";
export type { LandingPreview } from "../domain/landing";
export type { Note } from "../domain/memory";
export type { Choices } from "../domain/routing-case";
export type { Need } from "../domain/need";
export type { Conflict, NeedRow, Overview, Unrouted } from "../domain/overview";
export type { Spend, ToolCall } from "../domain/model";
export type { Reply } from "../domain/reply";
export type { EntryOf, SessionRecord } from "../domain/session";
export type { Status, Ticket } from "../domain/ticket";
export type { Placement, Trigger, Wishes } from "../domain/trigger";
export type { Undoable } from "../domain/undo";
export type { ChangedFile } from "../domain/worktree";
export type { Change, Input, Name, Output } from "./table";

export { LandingOrder };

/** What the board can ask of the editor that shows it. */
export const BoardRequest = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("ready") }),
  z.object({ kind: z.literal("call"), name: z.string(), input: z.unknown() }),
  z.object({
    kind: z.literal("send"),
    text: z.string(),
    ticket: z.string().optional(),
    /** A second message with the same key is not stored again. */
    key: z.string().optional(),
    /** Each was kept by `keepFile`. */
    files: z.array(z.object({ id: z.uuid(), name: z.string() })).optional(),
    ...Wishes.shape,
  }),
  /** Keeps a file of a message that is not sent yet, and answers with its id. */
  z.object({ kind: z.literal("keepFile"), base64: z.string() }),
  z.object({ kind: z.literal("dropFile"), id: z.uuid() }),
  z.object({ kind: z.literal("select"), root: z.string() }),
  z.object({ kind: z.literal("previewLanding"), ticket: z.string() }),
  z.object({ kind: z.literal("cancelLanding"), ticket: z.string() }),
  z.object({ kind: z.literal("land"), order: LandingOrder }),
  z.object({
    kind: z.literal("review"),
    ticket: z.string(),
    result: z.number().optional(),
    path: z.string().optional(),
  }),
  z.object({ kind: z.literal("openFile"), ticket: z.string(), path: z.string() }),
  z.object({ kind: z.literal("pickTicket"), trigger: z.string(), evaluation: z.int().optional() }),
  z.object({
    kind: z.literal("command"),
    command: z.enum([
      "setUpModel",
      "setSecret",
      "takeTour",
      "endTour",
      "openFolder",
      "setUpProject",
      "showTicket",
      "retryTicket",
      "discardTicket",
      "undo",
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
    ]),
    /** A ticket's id, for `eraseThread` a thread's key, and for `undo` a ticket's or a note's id. */
    subject: z.string().optional(),
  }),
]);
export type BoardRequest = z.infer<typeof BoardRequest>;

export const FromBoard = z.object({ id: z.number(), request: BoardRequest });
export type FromBoard = z.infer<typeof FromBoard>;

/** What the board shows: the open folder's work, the tour's, or nothing because no folder is open. */
export type BoardMode = "folder" | "tour" | "none";

export interface Scene {
  mode: BoardMode;
  /** The window's repositories, and the one that shows. */
  repositories: { root: string; name: string; needs: number }[];
  root?: string;
  /** The addresses of its hub, if it has one. */
  hub?: string;
}

export type ToBoard =
  | { kind: "answer"; id: number; answer: Answer }
  | { kind: "change"; change: Change }
  | { kind: "scene"; scene: Scene }
  /** With no ticket, the board's first page. With `landing`, the form that lands it. */
  | { kind: "show"; ticket?: string; landing?: boolean };
