import * as z from "zod";
import type { Answer } from "./socket";
import type { Change } from "./table";

export type { Need } from "../domain/need";
export type { Spend, ToolCall } from "../domain/model";
export type { Reply } from "../domain/reply";
export type { EntryOf, SessionRecord } from "../domain/session";
export type { Status, Ticket } from "../domain/ticket";
export type { Placement, Trigger } from "../domain/trigger";
export type { ChangedFile } from "../domain/worktree";
export type { Change, Input, Name, Output } from "./table";

/** What the board can ask of the editor that shows it. */
export const BoardRequest = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("ready") }),
  z.object({ kind: z.literal("call"), name: z.string(), input: z.unknown() }),
  z.object({ kind: z.literal("send"), text: z.string(), ticket: z.string().optional() }),
  z.object({ kind: z.literal("openFile"), ticket: z.string(), path: z.string() }),
  z.object({ kind: z.literal("pickTicket"), trigger: z.string() }),
  z.object({
    kind: z.literal("command"),
    command: z.enum(["setUpModel", "setSecret", "takeTour", "endTour", "openFolder"]),
  }),
]);
export type BoardRequest = z.infer<typeof BoardRequest>;

export const FromBoard = z.object({ id: z.number(), request: BoardRequest });
export type FromBoard = z.infer<typeof FromBoard>;

/** What the board shows: the open folder's work, the tour's, or nothing because no folder is open. */
export type BoardMode = "folder" | "tour" | "none";

export type ToBoard =
  | { kind: "answer"; id: number; answer: Answer }
  | { kind: "change"; change: Change }
  | { kind: "mode"; mode: BoardMode }
  | { kind: "show"; ticket: string };
