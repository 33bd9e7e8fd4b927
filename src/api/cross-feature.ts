import * as z from "zod";
import { methodBuilders, NoInput } from "../core/api-method";
import type { Switchboard } from "../core/channels/switchboard";
import { restoreNote, settleNote } from "../core/knowledge/notes";
import { undoAction } from "../core/landing/actions";
import type { MergingApiDeps } from "../core/landing/api";
import { settleSender } from "../core/router/senders";
import { retryModel } from "../core/tickets/commands";
import { settle, takeChoice } from "../core/tickets/needs";
import { retrySetUp } from "../core/tickets/set-up-need";
import { Health } from "../domain/channel";
import { Finding } from "../domain/finding";
import { type Model, Spend } from "../domain/model";
import { Choice, Need, needId } from "../domain/need";
import { Team } from "../domain/overview";

interface CrossFeatureDeps extends MergingApiDeps {
  model: Model;
  channels: Switchboard;
  /** The id of the process that does the work, if any does. */
  host: number | null;
  team?: () => Team;
  alerts: () => string[];
  wakeScheduler: () => void;
}

const { method, voidMethod } = methodBuilders<CrossFeatureDeps>();

/** The methods that need more than one feature. Features may not import each other, so these are defined here. */
export const crossFeatureApi = {
  /** Answers a need that offers choices: an approval, a budget, a note, a held Worker, or a sender. */
  choose: voidMethod({
    input: z.object({ need: z.string(), choice: Choice }),
    handle: ({ need: id, choice }, { journal, person }) =>
      journal.commit((transaction) => {
        const need = takeChoice(transaction, id, choice);
        if (need.sender) settleSender(transaction, need, choice, person);
        else if (need.note) settleNote(transaction, need, choice, person);
        else settle(transaction, need, choice);
      }),
  }),
  /** Takes up changed settings, and lets work that waits for a model, a channel or the set-up try again. */
  retry: voidMethod({
    input: NoInput,
    async handle(_, { journal, model, wakeScheduler, channels }) {
      await journal.commit((transaction) => {
        retryModel(transaction, model.problem());
        transaction.emit(...retrySetUp(transaction.view));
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
  status: method({
    input: NoInput,
    output: z.object({
      paused: z.boolean(),
      arrived: z.number(),
      evaluated: z.number(),
      accepted: z.number(),
      running: z.number(),
      queued: z.number(),
      spend: Spend,
      needs: z.number(),
      /** The need that holds up all work, if there is one. */
      holdUp: Need.nullable(),
      alerts: z.array(z.string()),
      /** The open findings that are about no ticket. */
      findings: z.array(Finding),
      /** The number of open findings and proposed drafts. */
      watchdog: z.number(),
      channels: z.array(Health),
      host: z.number().nullable(),
      modelProblem: z.string().nullable(),
      /** Null on one machine. `person` is the caller. */
      team: Team.extend({ person: z.string() }).nullable(),
    }),
    handle: (_, { view, person, alerts, channels, host, model, team }) => ({
      ...view.totals.get("totals"),
      running: view.tickets.countWithStatus("running"),
      queued: view.tickets.countWithStatus("queued"),
      needs: view.needs.countFor(person),
      holdUp: view.needs.find(needId.model) ?? view.needs.find(needId.dayBudget) ?? null,
      alerts: alerts(),
      findings: view.findings.openWithoutTicket(),
      watchdog: view.findings.countOpen() + view.drafts.withStatus("proposed").length,
      channels: channels.health(),
      host,
      modelProblem: model.problem() ?? null,
      team: team ? { ...team(), person } : null,
    }),
  }),
};
