import { type ReactNode, useState } from "react";
import type { Overview, TicketStatus } from "../../src/api/board";
import { formatByteSize, formatCost } from "../../src/client/text/wording";
import { ErrorText, IconButton, LinkButton, Select, StatusIcon } from "../components/controls";
import { formatCompactNumber, formatTimeSpan } from "../format";
import { locale, t, words } from "../l10n";
import { runCommand } from "../transport/editor";
import { ignoreChanges, useQuery } from "../transport/queries";
import { useSavedState } from "../transport/saved-state";
import { Figures } from "./figures";
import { MergedTickets } from "./merged-tickets";

const MIN_INTERVAL_MS = 1000;
const ACTIVE_STATUSES = ["queued", "running", "waiting"] as const;
const STATUSES = [...ACTIVE_STATUSES, "done", "failed", "stopped", "closed"] as const;
const STATUS_OPTIONS: [TicketStatus | "", string][] = [
  ["", t("Any status")],
  ...STATUSES.map((status): [TicketStatus, string] => [status, words.status({ status })]),
];
/** Each value is a number of days. */
const PERIOD_OPTIONS: [string, string][] = [
  [String(1 / 24), t("Last hour")],
  ["1", t("Last 24 hours")],
  ["7", t("Last 7 days")],
  ["30", t("Last 30 days")],
];
const DEFAULT_FILTER: { days: number; words: string; status?: TicketStatus } = { days: 7, words: "" };

export function OverviewPage({ picker }: { picker: ReactNode }): ReactNode {
  const [filter, setFilter] = useSavedState("filter", DEFAULT_FILTER);
  const { value: overview, error } = useQuery("overview", filter, { pauseMs: MIN_INTERVAL_MS });
  const setStatus = (status: TicketStatus | ""): void => setFilter({ ...filter, status: status || undefined });
  const setDays = (days: string): void => setFilter({ ...filter, days: Number(days) });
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
        <Select label={t("Status")} value={filter.status ?? ""} options={STATUS_OPTIONS} onChange={setStatus} />
        <Select label={t("Period")} value={String(filter.days)} options={PERIOD_OPTIONS} onChange={setDays} />
      </div>
      <ErrorText text={error} />
      {overview && <KeyFigures overview={overview} />}
      {overview && <MergedTickets overview={overview} />}
      {overview && <Timeline overview={overview} />}
      {overview && <SpendChart days={overview.days} />}
    </main>
  );
}

function KeyFigures({ overview: { matching, delivered, interruptions, days } }: { overview: Overview }): ReactNode {
  // Measuring disk use reads every folder, so it is repeated only after a ticket is done or closed, or after Clean Up.
  const [cleanUps, setCleanUps] = useState(0);
  const [openedAt] = useState(Date.now);
  const { done = 0, closed = 0 } = useQuery("recap", { since: openedAt }, { pauseMs: MIN_INTERVAL_MS }).value ?? {};
  const disk = useQuery("disk", {}, { isRelevant: ignoreChanges, version: [done, closed, cleanUps] }).value;
  const bytes = disk?.tickets.reduce((sum, ticket) => sum + ticket.bytes, disk.cache);
  const cleanUp = (): Promise<void> => runCommand("cleanUp").then(() => setCleanUps(cleanUps + 1));
  const sum = (field: "costUsd" | "estimatedUsd"): number =>
    days.reduce((usd, day) => usd + (day.spend[field] ?? 0), 0);
  const total = { costUsd: sum("costUsd"), estimatedUsd: sum("estimatedUsd") };
  const figures: [string, ReactNode][] = [
    [t("Tickets"), matching],
    [t("Delivered"), delivered],
    [t("Interruptions per delivered ticket"), delivered > 0 ? (interruptions / delivered).toFixed(2) : "–"],
    [t("Spent"), formatCost(total)],
    [
      t("Disk use of all tickets"),
      <>
        {bytes === undefined ? "…" : formatByteSize(bytes)}{" "}
        <IconButton icon="trash" label={t("Clean Up")} onClick={cleanUp} />
      </>,
    ],
  ];
  return <Figures figures={figures} />;
}

function Timeline({ overview: { tickets, matching, now } }: { overview: Overview }): ReactNode {
  const allStretches = tickets.flatMap(({ stretches }) => stretches);
  const start = Math.min(now - 1, ...allStretches.map(({ from }) => from));
  const end = Math.max(start + 1, ...allStretches.map(({ to }) => to));
  const toPercent = (ms: number): string => `${(100 * ms) / (end - start)}%`;
  const formatTime = (at: number): string =>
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
            const stretches = ticket.stretches.filter((stretch) => stretch.status === status);
            const ms = stretches.reduce((sum, { from, to }) => sum + to - from, 0);
            return `${words.status({ status })} ${formatTimeSpan(ms)}`;
          }).join(", ");
          return (
            <li key={ticket.id}>
              <span className="line">
                <StatusIcon ticket={ticket} />
                <LinkButton onClick={() => runCommand("showTicket", ticket.id)}>
                  <span className="subject">{ticket.title}</span>
                </LinkButton>
              </span>
              <span className="track" role="img" aria-label={spans} title={spans}>
                {ticket.stretches.map(({ status, from, to }, index) => (
                  <span
                    key={index}
                    className={`stretch ${status}`}
                    style={{ left: toPercent(from - start), width: toPercent(to - from) }}
                  />
                ))}
              </span>
              <span className="meta">
                {words.status(ticket)} · {formatCost(ticket)}
              </span>
            </li>
          );
        })}
        <li className="meta">
          <span>{matching > tickets.length && t("and {0} more", matching - tickets.length)}</span>
          <span className="summary">
            <span>{formatTime(start)}</span>
            <span>{formatTime(end)}</span>
          </span>
        </li>
      </ol>
    </section>
  );
}

/** The bars show dollars, or tokens if no model has a price. */
function SpendChart({ days }: Pick<Overview, "days">): ReactNode {
  const hasPrices = days.some(({ spend }) => spend.costUsd > 0);
  const tokens = ({ spend }: Overview["days"][number]): number => spend.inputTokens + spend.outputTokens;
  const amount = (day: Overview["days"][number]): number => (hasPrices ? day.spend.costUsd : tokens(day));
  const maximum = Math.max(...days.map(amount)) || 1;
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
              <span className="stretch running" style={{ width: `${(100 * amount(day)) / maximum}%` }} />
            </span>
            <span className="meta">
              {formatCost(day.spend)} · {t("{0} tokens", formatCompactNumber(tokens(day)))}
            </span>
          </li>
        ))}
      </ol>
    </section>
  );
}
