import * as z from "zod";
import { methodBuilders, NoInput } from "../core/api-method";
import type { ChannelSupervisor } from "../core/channels/supervisor";
import { answerNoteNeed, restoreNote } from "../core/knowledge/notes";
import type { MergingApiDeps } from "../core/merging/api";
import { undoAction } from "../core/merging/owner-side/undoable-actions";
import { answerSenderNeed } from "../core/router/intake/senders";
import { retryModelNeed } from "../core/tickets/commands";
import { countInboxItems, requireSameCause } from "../core/tickets/inbox-items";
import { answerPermissionOrBudgetNeed, closeNeedWithChoice, renewMachineBudget } from "../core/tickets/needs";
import { hasOpenWork } from "../core/tickets/open-work";
import { retrySetUpNeed } from "../core/tickets/set-up-need";
import { type HostKind, ReportedHostKind } from "../domain/host-kind";
import { ChannelHealth } from "../domain/messages/channel";
import { MessageText, ReplyAddress } from "../domain/messages/trigger";
import { Outage } from "../domain/outage";
import { Spend } from "../domain/sessions/spend";
import { TeamConnections } from "../domain/team";
import type { DayCost } from "../domain/tickets/budget";
import { Need, NeedChoice, needId } from "../domain/tickets/need";
import { Finding } from "../domain/watchdog/finding";
import { UserError } from "../lib/errors";
import type { Model } from "../ports/model";

interface CrossFeatureDeps extends MergingApiDeps {
  model: Model;
  channels: ChannelSupervisor;
  /** The id of the process that does the work, if any does. */
  host: number | null;
  hostKind?: HostKind;
  stopBackground?: () => void;
  team?: () => TeamConnections;
  alerts: () => string[];
  outages: () => Outage[];
  wakeScheduler: () => void;
  readCostsElsewhere: () => Promise<DayCost[]>;
}

const { method, voidMethod } = methodBuilders<CrossFeatureDeps>();

/** The methods that need more than one feature. Features may not import each other, so these are defined here. */
export const crossFeatureApi = {
  /**
   * Answers a need that offers choices: an approval, a budget, a note, a held Worker, or a sender. The answer
   * also goes to `others`, the needs of the same cause that the person was shown with it.
   */
  choose: voidMethod({
    input: z.object({ need: z.string(), choice: NeedChoice, others: z.array(z.string()).default([]) }),
    async handle({ need: first, choice, others }, { journal, person, clock, readCostsElsewhere }) {
      const costsElsewhere = first === needId.dayBudget ? await readCostsElsewhere() : [];
      await journal.commit((transaction) => {
        for (const id of [first, ...requireSameCause(transaction.view, first, others)]) {
          const need = closeNeedWithChoice(transaction, id, choice);
          if (need.sender) answerSenderNeed(transaction, need, choice, person);
          else if (need.note) answerNoteNeed(transaction, need, choice, person);
          else if (need.machine) renewMachineBudget(transaction, costsElsewhere, clock.now());
          else answerPermissionOrBudgetNeed(transaction, need, choice);
        }
      });
    },
  }),
  /** Applies changed settings, and lets work that waits for a model, a channel or the set-up try again. */
  retry: voidMethod({
    input: NoInput,
    async handle(_, { journal, model, wakeScheduler, channels }) {
      await journal.commit((transaction) => {
        retryModelNeed(transaction, model.findSetupProblem());
        transaction.emit(...retrySetUpNeed(transaction.view));
      });
      wakeScheduler();
      await channels.update();
    },
  }),
  /** Undoes an action in the store. The caller must already have undone the action's change to a checkout. */
  undo: voidMethod({
    input: z.object({ id: z.int() }),
    async handle({ id }, context) {
      const { subject, action } = context.view.undoable.find(id) ?? {};
      if (!subject || !action) return;
      if (action.kind === "forget")
        await context.journal.commit((transaction) => restoreNote(transaction, action.note));
      else await undoAction(context, id, subject, action);
    },
  }),
  /** Posts a text in the caller's latest direct chat with Superagent. Does nothing if no open channel has one. */
  notifyDirectly: voidMethod({
    input: z.object({ text: MessageText }),
    handle: ({ text }, { journal, person, channels }) =>
      journal.commit(({ view, emit }) => {
        const open = channels.health().map(({ channel }) => channel);
        const latest = view.triggers.newestInDirectChatFrom(person, open);
        if (!latest) return;
        emit({
          type: "reply.queued",
          to: ReplyAddress.parse(latest),
          utterance: { kind: "notice", ticket: null, text },
        });
      }),
  }),
  /** A window of any later release sends this to take a repository back, so it may never change. */
  stopBackground: voidMethod({
    input: NoInput,
    handle(_, { stopBackground }) {
      if (!stopBackground) throw new UserError("No background process hosts this repository.");
      stopBackground();
    },
  }),
  status: method({
    input: NoInput,
    output: z.object({
      paused: z.boolean(),
      arrived: z.number(),
      evaluated: z.number(),
      accepted: z.number(),
      running: z.number(),
      queued: z.number(),
      /** How many of those the limit on unread results holds back. A host of an earlier release leaves this out. */
      heldForReading: z.number().optional(),
      spend: Spend,
      needs: z.number(),
      /** The need that holds up all work, if there is one. */
      holdUp: Need.nullable(),
      alerts: z.array(z.string()),
      /** The outages that the last of `alerts` tell of. A host of an earlier release leaves this out. */
      outages: z.array(Outage).optional(),
      /** The open findings that are about no ticket. */
      findings: z.array(Finding),
      /** The number of open findings and proposed drafts. */
      watchdog: z.number(),
      channels: z.array(ChannelHealth),
      host: z.number().nullable(),
      hostKind: ReportedHostKind,
      /** Whether a host has anything left to do. A host of an earlier release leaves this out. */
      hasOpenWork: z.boolean().optional(),
      modelProblem: z.string().nullable(),
      /** Null on one machine. `person` is the caller. */
      team: TeamConnections.extend({ person: z.string() }).nullable(),
    }),
    handle: (_, { view, person, alerts, outages, channels, host, hostKind, model, team }) => ({
      ...view.totals.get("totals"),
      running: view.tickets.countWithStatus("running"),
      queued: view.tickets.countWithStatus("queued"),
      heldForReading: view.tickets.countQueuedWithReason(),
      needs: countInboxItems(view, person),
      holdUp: view.needs.find(needId.model) ?? view.needs.find(needId.dayBudget) ?? null,
      alerts: alerts(),
      outages: outages(),
      findings: view.findings.openWithoutTicket(),
      watchdog: view.findings.countOpen() + view.drafts.withStatus("proposed").length,
      channels: channels.health(),
      host,
      hostKind: host === null ? undefined : hostKind,
      hasOpenWork: hasOpenWork(view, channels.health()),
      modelProblem: model.findSetupProblem() ?? null,
      team: team ? { ...team(), person } : null,
    }),
  }),
};
