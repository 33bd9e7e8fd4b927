import { NO_SPEND, Spend } from "../../domain/sessions/spend";
import { type DayCost, getEndOfDay } from "../../domain/tickets/budget";
import { Table } from "../table";

interface DaySpend {
  /** The time at which the day ends. */
  id: number;
  spend: Spend;
  /** What `spend` was when a person last allowed more for the day. */
  renewedAt: Spend;
  /** What the whole machine had spent when a person last allowed it more. */
  machineRenewedAtUsd?: number;
  /** The Watchdog's part of `spend`. */
  watchdog: Spend;
}

export class DayTable extends Table<DaySpend> {
  containing(time: number): DaySpend {
    const id = getEndOfDay(time);
    return this.find(id) ?? { id, spend: NO_SPEND, renewedAt: NO_SPEND, watchdog: NO_SPEND };
  }

  getCost(time: number): DayCost {
    const { id, spend, machineRenewedAtUsd = 0 } = this.containing(time);
    return {
      endsAt: id,
      costUsd: spend.costUsd,
      estimatedUsd: spend.estimatedUsd ?? 0,
      renewedAtUsd: machineRenewedAtUsd,
    };
  }

  newestBefore({ id }: DaySpend, limit: number): DaySpend[] {
    return this.where("id < ? ORDER BY id DESC LIMIT ?", id, limit);
  }
}

interface TicketSpend {
  /** The ticket is null for what the Router and the Watchdog spend. */
  ticket: string | null;
  day: number;
  spend: Spend;
}

/** What each ticket has spent in each minute. */
export class SpendingTable extends Table<TicketSpend & { id: string; at: number }> {
  /** One total for each ticket and day, the oldest day first. */
  totalsSince(time: number): TicketSpend[] {
    const totals = Object.keys(Spend.shape).map((field) => `'${field}', total(body ->> '$.spend.${field}')`);
    const columns = `body ->> 'ticket', body ->> 'day', json_object(${totals.join(", ")})`;
    const rows = this.select(columns, "at >= ? GROUP BY 2, 1 ORDER BY 2", time) as [string | null, number, string][];
    return rows.map(([ticket, day, spend]) => ({ ticket, day, spend: JSON.parse(spend) as Spend }));
  }
}
