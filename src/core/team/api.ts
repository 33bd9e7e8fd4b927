import * as z from "zod";
import { PersonDecision } from "../../domain/person-decision";
import { DeviceRow, RetireDeviceRequest, RetireDeviceResult } from "../../domain/team";
import { UserError } from "../../lib/errors";
import type { Journal } from "../../store/journal";
import { methodBuilders, NoInput } from "../api-method";

/** Lists and retires a hub's devices. */
export interface DeviceAdmin {
  list(): DeviceRow[];
  retire(request: RetireDeviceRequest, journal: Journal): Promise<RetireDeviceResult>;
}

const { method } = methodBuilders<{ deviceAdmin?: DeviceAdmin }>();

export const teamApi = {
  /** Returns what people have decided, oldest first. A `limit` keeps the newest. */
  decisions: method({
    input: z.object({ ticket: z.string().optional(), limit: z.int().min(1).optional() }),
    output: z.array(PersonDecision),
    handle({ ticket, limit }, { view }) {
      const id = ticket === undefined ? undefined : view.tickets.getByPrefix(ticket).id;
      return view.personDecisions.newest(id, limit).reverse();
    },
  }),
  devices: method({
    input: NoInput,
    output: z.array(DeviceRow),
    handle: (_, { deviceAdmin }) => requireHub(deviceAdmin).list(),
  }),
  /** Gives a device no new tickets, and moves its open tickets to other devices. */
  retire: method({
    input: RetireDeviceRequest,
    output: RetireDeviceResult,
    handle: (request, { journal, deviceAdmin }) => requireHub(deviceAdmin).retire(request, journal),
  }),
};

function requireHub(deviceAdmin: DeviceAdmin | undefined): DeviceAdmin {
  if (deviceAdmin) return deviceAdmin;
  throw new UserError("Only a hub has devices, and this repository is not attached to one.");
}
