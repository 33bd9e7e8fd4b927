import * as z from "zod";
import { PersonDecision } from "../domain/decision";
import { DeviceRow, RetireOrder, Retirement } from "../domain/devices";

/** The commands and queries on a team's people and devices. */
export const teamApi = {
  /** Oldest first. With a `limit`, the newest so many. */
  decisions: {
    input: z.object({ ticket: z.string().optional(), limit: z.int().min(1).optional() }),
    output: z.array(PersonDecision),
  },
  devices: { input: z.object({}), output: z.array(DeviceRow) },
  /** Gives a device no new tickets, and moves its open ones to others. */
  retire: { input: RetireOrder, output: Retirement },
};
