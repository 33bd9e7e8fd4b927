import { describeMeasuredTime, listMergedFigures } from "../../client/text/overview";
import { formatInEnglish } from "../../client/text/translate";
import { addSpend, NO_SPEND } from "../../domain/sessions/spend";
import type { Overview } from "../../domain/tickets/overview";
import type { TicketStatus } from "../../domain/tickets/status";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatCost } from "../../lib/format";
import { joinParagraphs } from "../../lib/text";
import type { CliApiHandler } from "../command";
import { pickFields } from "../json";
import { type CliOutput, toTableOutput } from "../output";

export const DEFAULT_OVERVIEW_DAYS = 7;

export const handleOverview: CliApiHandler<{ days?: string; status?: TicketStatus }> = async (context, words) => {
  const { client, flags } = context;
  const days = Number(flags.days ?? DEFAULT_OVERVIEW_DAYS);
  if (!Number.isFinite(days) || days <= 0) throw new UserError("--days takes a number above 0, such as 7.");
  const overview = await client.call("overview", { days, words, status: flags.status });
  const { tickets, matching, delivered, interruptions, merged } = overview;
  const spend = overview.days.reduce((sum, day) => addSpend(sum, day.spend), NO_SPEND);
  const figures = [
    ["Tickets", matching],
    ["Delivered", delivered],
    ["Spent", formatCost(spend)],
    ...(merged ? listMergedFigures(formatInEnglish, merged, formatSeconds) : []),
  ];
  const table = listTickets(tickets);
  const text = joinParagraphs(
    figures.map((figure) => figure.join(": ")).join("\n"),
    tickets.length > 0 && table.text,
    matching > tickets.length && `Only the newest ${tickets.length} are listed.`,
    merged && describeMeasuredTime(formatInEnglish, merged),
  );
  return { json: { days, matching, delivered, interruptions, spend, merged, tickets: table.json }, text };
};

function listTickets(tickets: Overview["tickets"]): CliOutput {
  return toTableOutput(
    tickets.toReversed(),
    (ticket) => ({
      ...pickFields(ticket, "id", "title", "status", "closure", "costUsd", "interruptions", "reworked"),
      attentionMs: ticket.attentionMs ?? null,
    }),
    {
      ID: ({ id }) => shortId(id),
      STATUS: ({ status, closure }) => closure?.how ?? status,
      INTERRUPTIONS: ({ interruptions }) => String(interruptions ?? "-"),
      TIME: ({ attentionMs }) => (attentionMs === undefined ? "-" : formatSeconds(attentionMs)),
      REWORK: ({ reworked }) => (reworked ? "yes" : "-"),
      COST: formatCost,
      TITLE: ({ title }) => title,
    },
  );
}

function formatSeconds(ms: number): string {
  return `${Math.round(ms / 1000)} s`;
}
