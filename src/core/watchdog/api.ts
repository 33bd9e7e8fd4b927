import * as z from "zod";
import { RoutingDifference, TuningDraft } from "../../domain/watchdog/draft";
import { Finding } from "../../domain/watchdog/finding";
import { toOneLine } from "../../lib/text";
import { methodBuilders, NoInput } from "../api-method";
import { changeDraftStatus } from "./tuning/drafts";

const RECENT_FINDINGS = 50;

const { method } = methodBuilders();

export const watchdogApi = {
  tune: method({
    input: z.object({ draft: z.string(), verb: z.enum(["apply", "dismiss", "revert"]) }),
    output: TuningDraft,
    handle: ({ draft, verb }, { journal }) =>
      journal.commit((transaction) => changeDraftStatus(transaction, draft, verb)),
  }),
  /** Returns a ticket's findings, or else all open and recent findings, oldest first. */
  findings: method({
    input: z.object({ ticket: z.string().optional() }),
    output: z.array(Finding.extend({ title: z.string().optional() })),
    handle({ ticket }, { view }) {
      const findings =
        ticket === undefined
          ? view.findings.openOrAmongLast(RECENT_FINDINGS)
          : view.findings.ofTicket(view.tickets.getByPrefix(ticket).id);
      return findings.map((finding) => ({ ...finding, title: view.tickets.find(finding.ticket ?? "")?.title }));
    },
  }),
  drafts: method({
    input: NoInput,
    output: z.array(
      TuningDraft.extend({
        excerpts: z.array(z.string()),
        differences: z.array(RoutingDifference.extend({ excerpt: z.string() })),
      }),
    ),
    handle(_, { view }) {
      const excerptOf = (trigger: string): string => toOneLine(view.triggers.find(trigger)?.text ?? trigger, 160);
      const drafts = view.drafts.all().filter(({ status }) => status !== "erased");
      return drafts.map((draft) => ({
        ...draft,
        excerpts: draft.examples.map(excerptOf),
        differences: draft.differences.map((difference) => ({ ...difference, excerpt: excerptOf(difference.trigger) })),
      }));
    },
  }),
};
