import * as z from "zod";
import { Ticket } from "./tickets/ticket";

/** A team's device is listed if it is connected, is retired, or has open tickets. */
export const DeviceRow = z.object({
  name: z.string(),
  online: z.boolean(),
  retired: z.boolean(),
  tickets: z.array(Ticket.pick({ id: true, title: true, status: true })),
});
export type DeviceRow = z.infer<typeof DeviceRow>;

export const RetireDeviceRequest = z.object({
  device: z.string(),
  /** Without `to`, each ticket moves to the device that a new ticket of its requester would get. */
  to: z.string().optional(),
  /** If the device is offline, its tickets go on from the hub's copies of their latest results. */
  fromResults: z.boolean().optional(),
  /** `undo` lets a retired device take tickets again. */
  undo: z.boolean().optional(),
});
export type RetireDeviceRequest = z.infer<typeof RetireDeviceRequest>;

export const RetireDeviceResult = z.object({
  device: z.string(),
  retired: z.boolean(),
  /** `files` says what reached the new device: all of the ticket's files, those of its latest result, or none. */
  moved: z.array(z.object({ ticket: z.string(), to: z.string(), files: z.enum(["all", "result", "none"]) })),
  left: z.array(z.object({ ticket: z.string(), reason: z.string() })),
});
export type RetireDeviceResult = z.infer<typeof RetireDeviceResult>;

export const TeamConnections = z.object({ devices: z.array(z.string()), loops: z.number() });
export type TeamConnections = z.infer<typeof TeamConnections>;

export interface HubAccess {
  /** The addresses of the active hub and its standbys, in any order. */
  addresses: string[];
  token: string | undefined;
}
