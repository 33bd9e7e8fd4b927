import { type ReactNode, useState } from "react";
import type { Overview, TicketStatus } from "../../src/api/board";
import { formatByteSize, formatDollars } from "../../src/client/text/wording";
import { Button, ErrorText, StatusIcon } from "../components/controls";
import { formatCompactNumber, formatTimeSpan } from "../format";
import { locale, t, words } from "../l10n";
import { runCommand } from "../transport/editor";
import { isStoreChange, useQuery, useSavedState, useVersionedQuery } from "../transport/queries";

const MIN_INTERVAL_MS = 1000;
const PERIODS = [
  [1 / 24, t("Last hour")],
  [1, t("Last 24 hours")],
  [7, t("Last 7 days")],
  [30, t("Last 30 days")],
] as const;
const STATUSES: TicketStatus[] = ["queued", "running", "waiting", "done", "failed", "stopped", "closed"];
const ACTIVE_STATUSES = STATUSES.slice(0, 3);

export function OverviewPage({ picker }: { picker: ReactNode }): ReactNode {
  const [filter, setFilter] = useSavedState<{ days: number; words: string; status?: TicketStatus }>("filter", {
    days: 7,
    words: "",
  });
  const { value: overview, error } = useQuery("overview", filter, isStoreChange, MIN_INTERVAL_MS);
  return (
    <main className="overview">
      <h1>{t("Superagent Overview")}</h1>
      <div className="filters" role="search">
        {picker}
        <input
          type="search"
          maxLength={200}
          aria-label={t("Search tickets")}
          placeholder={t("Search tickets")}
          value={filter.words}
          onChange={({ target }) => setFilter({ ...filter, words: target.value })}
        />
        <select
          aria-label={t("Status")}
          value={filter.status ?? ""}
          onChange={({ target }) => setFilter({ ...filter, status: STATUSES.find((one) => one === target.value) })}
        >
          <option value="">{t("Any status")}</option>
          {STATUSES.map((status) => (
            <option key={status} value={status}>
              {words.status({ status })}
            </option>
          ))}
        </select>
        <select
          aria-label={t("Period")}
          value={filter.days}
          onChange={({ target }) => setFilter({ ...filter, days: Number(target.value) })}
        >
          {PERIODS.map(([days, name]) => (
            <option key={days} value={days}>
              {name}
            </option>
          ))}
        </select>
      </div>
      <ErrorText text={error} />
      {overview && (
        <>
          <KeyFigures overview={overview} />
          <Timeline overview={overview} />
          <SpendChart days={overview.days} />
        </>
      )}
    </main>
  );
}

function KeyFigures({ overview: { matching, delivered, interruptions, days } }: { overview: Overview }): ReactNode {
  // Measuring reads every folder, so it is done again only when any ticket is delivered or closed, and after Clean Up.
  const [cleanUps, setCleanUps] = useState(0);
  const [openedAt] = useState(Date.now);
  const { done = 0, closed = 0 } = useQuery("recap", { since: openedAt }, isStoreChange, MIN_INTERVAL_MS).value ?? {};
  const disk = useVersionedQuery("disk", {}, [done, closed, cleanUps]);
  const bytes = disk?.tickets.reduce((sum, ticket) => sum + ticket.bytes, disk.cache);
  const figures: [string, ReactNode][] = [
    [t("Tickets"), matching],
    [t("Delivered"), delivered],
    [t("Interruptions per delivered ticket"), delivered > 0 ? (interruptions / delivered).toFixed(2) : "–"],
    [t("Spent"), formatDollars(days.reduce((sum, { spend }) => sum + spend.costUsd, 0))],
    [
      t("Disk use of all tickets"),
      <>
        {bytes === undefined ? "…" : formatByteSize(bytes)}{" "}
        <Button
          look="quiet"
          icon="trash"
          label={t("Clean Up")}
          onClick={() => runCommand("cleanUp").then(() => setCleanUps(cleanUps + 1))}
        />
      </>,
    ],
  ];
  return (
    <dl className="counts figures">
      {figures.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Timeline({ overview: { tickets, matching, now } }: { overview: Overview }): ReactNode {
  const all = tickets.flatMap(({ stretches }) => stretches);
  const start = Math.min(now - 1, ...all.map(({ from }) => from));
  const end = Math.max(start + 1, ...all.map(({ to }) => to));
  const percent = (ms: number): string => `${(100 * ms) / (end - start)}%`;
  const time = (at: number): string =>
    new Date(at).toLocaleString(locale, { month: "short", day: "numeric", hour: "numeric", minute: "numeric" });
  if (tickets.length === 0) return <p className="empty">{t("No ticket matches.")}</p>;
  return (
    <section>
      <div className="summary">
        <h2>{t("Timeline")}</h2>
        <ul className="legend meta">
          {ACTIVE_STATUSES.map((status) => (
            <li key={status}>
              <span className={`stretch ${status}`} /> {words.status({ status })}
            </li>
          ))}
        </ul>
      </div>
      <ol className="chart timeline">
        {tickets.map((ticket) => {
          const spans = ACTIVE_STATUSES.map((status) => {
            const ms = ticket.stretches.reduce((sum, one) => sum + (one.status === status ? one.to - one.from : 0), 0);
            return `${words.status({ status })} ${formatTimeSpan(ms)}`;
          }).join(", ");
          return (
            <li key={ticket.id}>
              <span className="line">
                <StatusIcon ticket={ticket} />
                <Button look="link" onClick={() => runCommand("showTicket", ticket.id)}>
                  <span className="subject">{ticket.title}</span>
                </Button>
              </span>
              <span className="track" role="img" aria-label={spans} title={spans}>
                {ticket.stretches.map(({ status, from, to }, index) => (
                  <span
                    key={index}
                    className={`stretch ${status}`}
                    style={{ left: percent(from - start), width: percent(to - from) }}
                  />
                ))}
              </span>
              <span className="meta">
                {words.status(ticket)} · {formatDollars(ticket.costUsd)}
              </span>
            </li>
          );
        })}
        <li className="meta">
          <span>{matching > tickets.length && t("and {0} more", matching - tickets.length)}</span>
          <span className="summary">
            <span>{time(start)}</span>
            <span>{time(end)}</span>
          </span>
        </li>
      </ol>
    </section>
  );
}

/** In tokens if no model has a price. */
function SpendChart({ days }: Pick<Overview, "days">): ReactNode {
  const priced = days.some(({ spend }) => spend.costUsd > 0);
  const tokens = ({ spend }: Overview["days"][number]): number => spend.inputTokens + spend.outputTokens;
  const amount = (day: Overview["days"][number]): number => (priced ? day.spend.costUsd : tokens(day));
  const most = Math.max(...days.map(amount)) || 1;
  return (
    <section>
      {days.length > 0 && <h2>{t("Spend by day")}</h2>}
      <ol className="chart spend">
        {days.toReversed().map((day) => (
          <li key={day.end}>
            <span>
              {new Date(day.end - 1).toLocaleDateString(locale, { weekday: "short", month: "short", day: "numeric" })}
            </span>
            <span className="track">
              <span className="stretch running" style={{ width: `${(100 * amount(day)) / most}%` }} />
            </span>
            <span className="meta">
              {formatDollars(day.spend.costUsd)} · {t("{0} tokens", formatCompactNumber(tokens(day)))}
            </span>
          </li>
        ))}
      </ol>
    </section>
  );
}
