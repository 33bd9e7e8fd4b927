import { Refusal } from "../domain/refusal";
import type { DeviceAdmin, Handlers, ServiceParts } from "./parts";
import type { Output } from "./table";
import type { teamApi } from "./team-table";

/** As a LIMIT in SQLite. */
const ALL = -1;

export function teamHandlers({ journal, deviceAdmin }: ServiceParts): Pick<Handlers, keyof typeof teamApi> {
  const { view } = journal;
  const admin = (): DeviceAdmin => {
    if (deviceAdmin) return deviceAdmin;
    throw new Refusal("Only a hub has devices, and this repository is not attached to one.");
  };
  return {
    decisions({ ticket, limit = ALL }): Output<"decisions"> {
      const rows =
        ticket === undefined
          ? view.personDecisions.where("1 ORDER BY seq DESC LIMIT ?", limit)
          : view.personDecisions.where("ticket = ? ORDER BY seq DESC LIMIT ?", view.ticketNamed(ticket).id, limit);
      return rows.reverse();
    },
    devices: () => admin().list(),
    retire: (order) => admin().retire(order, journal),
  };
}
