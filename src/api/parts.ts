import type * as z from "zod";
import type { Switchboard } from "../core/channels/switchboard";
import type { Eraser } from "../core/knowledge/eraser";
import type { PullParts } from "../core/landing/parts";
import type { Radar } from "../core/landing/radar";
import type { LandingClaims } from "../core/merging/claims";
import type { Blobs } from "../domain/attachment";
import type { Clock } from "../domain/clock";
import type { Holder } from "../domain/device";
import type { DeviceRow, RetireOrder, Retirement } from "../domain/devices";
import type { Log } from "../domain/log";
import type { Model } from "../domain/model";
import type { Team } from "../domain/overview";
import type { Journal } from "../store/journal";
import type { Repeats } from "./repeats";
import type { api, Client, Name, Output } from "./table";

export interface ServiceParts {
  journal: Journal;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  attachments: Blobs;
  device: Holder;
  clock: Clock;
  model: Model;
  /** The Worker's model, or the one that a ticket has in its place. */
  workerModel: (name?: string) => Output<"workerModel">;
  switchboard: Switchboard;
  pulls: PullParts;
  radar: Radar;
  claims: LandingClaims;
  eraser: Eraser;
  secrets: () => string[];
  host: number | null;
  team?: () => Team;
  deviceAdmin?: DeviceAdmin;
  repeats: Repeats;
  /** Ends a ticket's run although its stop could not be saved. */
  endRun: (ticket: string) => Promise<boolean>;
  alerts: () => string[];
  wakeScheduler: () => void;
  onChange: Client["onChange"];
}

/** A hub's devices. */
export interface DeviceAdmin {
  list(): DeviceRow[];
  /** It records through `journal`, which names the caller. */
  retire(order: RetireOrder, journal: Journal): Promise<Retirement>;
}

/** Who is calling. */
export interface Caller {
  person: string;
}

export type Handlers = { [N in Name]: (input: z.output<(typeof api)[N]["input"]>) => Output<N> | Promise<Output<N>> };
