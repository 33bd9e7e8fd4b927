import type { JournalEvent } from "../../domain/event";
import type { Trigger } from "../../domain/messages/trigger";
import { addSpend, NO_SPEND } from "../../domain/sessions/spend";
import { approvalId } from "../../domain/tickets/approval";
import type { View } from "../view";
import { addAttention, noteInterventions } from "./involvement";
import { applyKnowledgeEvent } from "./knowledge";
import { applyRuleEvent, isRuleEvent } from "./landing-rules";
import { applyQueueEvent, isQueueEvent } from "./merge-queue";
import { applyTicketEvent, isTicketEvent } from "./ticket";

/** Changes the view as one event says. Events record outcomes, so no rule of the product is needed here. */
export function applyEvent(view: View, event: JournalEvent, at: number): void {
  noteInterventions(view, event);
  switch (event.type) {
    case "trigger.stored":
      view.triggers.put({ ...event.envelope, text: event.text, background: event.background, at, status: "stored" });
      return view.totals.update("totals", ({ arrived }) => ({ arrived: arrived + 1 }));
    case "trigger.evaluated":
      for (const decision of event.decisions) {
        const { trigger, by } = event;
        view.evaluations.put({ id: view.evaluations.nextSeq(), trigger, by, at, current: true, ...decision });
        if (decision.action === "attach" && decision.ticket) setWithdrawn(view, decision.ticket, trigger, false);
      }
      return updateTrigger(view, event.trigger, { status: "evaluated" });
    case "trigger.admitted": {
      const stranger = view.triggers.get(event.trigger).sender;
      const sender = stranger && { ...stranger, standing: "allowed" as const };
      return updateTrigger(view, event.trigger, { status: "stored", from: event.from, admitted: true, sender });
    }
    case "trigger.held":
      return updateTrigger(view, event.trigger, { status: "held" });
    case "trigger.released":
      return updateTrigger(view, event.trigger, { status: "stored" });
    case "trigger.handedBack":
      for (const { id, ticket } of view.evaluations.current(event.trigger))
        if (ticket === event.ticket) view.evaluations.update(id, { current: false });
      return updateTrigger(view, event.trigger, {
        status: "stored",
        handedBack: { ticket: event.ticket, reason: event.reason },
      });
    case "trigger.overruled":
      for (const { id, action, ticket } of view.evaluations.current(event.trigger)) {
        if (event.evaluation !== undefined && id !== event.evaluation) continue;
        view.evaluations.update(id, { current: false });
        if (action === "attach" && ticket) setWithdrawn(view, ticket, event.trigger, true);
      }
      return;
    case "triggers.expired":
      for (const id of event.triggers) expireTrigger(view, view.triggers.get(id));
      return;
    case "routing.paused":
      return view.totals.update("totals", { paused: event.paused });
    case "attention.recorded":
      return addAttention(view, event.ticket, event.ms);
    case "result.seen":
      return view.seenResults.record(view.results.get(event.result), event.by);
    case "session.accounted":
      return view.tickets.update(event.ticket, ({ positions }) => ({
        positions: { ...positions, [event.session]: event.position },
      }));
    case "subAgent.started":
      return view.tickets.update(event.ticket, ({ subAgents }) => ({
        subAgents: [...subAgents, { id: event.subAgent, task: event.task, ended: false }],
      }));
    case "subAgent.ended":
      return view.tickets.update(event.ticket, ({ subAgents }) => ({
        subAgents: subAgents.map((agent) => (agent.id === event.subAgent ? { ...agent, ended: true } : agent)),
      }));
    case "approval.decided":
      return view.approvalAnswers.put({ id: event.need, allowed: event.allowed });
    case "approval.remembered":
      return view.approvals.put({ id: approvalId(event.approval), ...event.approval });
    case "approval.revoked":
      return view.approvals.delete(approvalId(event.approval));
    case "budget.renewed":
      if (event.ticket) view.tickets.update(event.ticket, ({ spend }) => ({ renewedAt: spend }));
      else view.days.put({ ...view.days.containing(at), renewedAt: view.days.containing(at).spend });
      return;
    case "budget.renewedForMachine":
      return view.days.put({ ...view.days.containing(at), machineRenewedAtUsd: event.spentUsd });
    case "model.called": {
      const day = view.days.containing(at);
      const watchdog = event.watchdog ? addSpend(day.watchdog, event.spend) : day.watchdog;
      view.days.put({ ...day, spend: addSpend(day.spend, event.spend), watchdog });
      const id = `${Math.floor(at / 60_000)} ${event.ticket}`;
      const soFar = view.spending.find(id)?.spend ?? NO_SPEND;
      view.spending.put({ id, ticket: event.ticket, at, day: day.id, spend: addSpend(soFar, event.spend) });
      view.totals.update("totals", ({ spend }) => ({ spend: addSpend(spend, event.spend) }));
      if (event.ticket) view.tickets.update(event.ticket, ({ spend }) => ({ spend: addSpend(spend, event.spend) }));
      return;
    }
    case "reply.queued": {
      const { to, utterance } = event;
      const review = utterance.evidence && view.tickets.find(utterance.ticket ?? "")?.review;
      return view.replies.put({ id: view.replies.nextSeq(), ...to, ...utterance, review, at, delivered: false });
    }
    case "reply.delivered":
      return view.replies.update(event.reply, { delivered: true });
    case "reply.withheld":
      return view.replies.update(event.reply, { delivered: true, withheld: event.reason });
    case "channel.saved":
      if (event.state) view.channels.put({ id: event.channel, ...event.state });
      else view.channels.delete(event.channel);
      return;
    case "device.retired":
      if (event.retired) view.retiredDevices.put({ id: event.device });
      else view.retiredDevices.delete(event.device);
      return;
    case "install.named":
      return view.installs.put({ id: event.install });
    case "need.raised":
      if (event.need.ticket && event.need.kind !== "review" && !view.needs.find(event.need.id))
        view.tickets.update(event.need.ticket, ({ interruptions }) => ({ interruptions: interruptions + 1 }));
      return view.needs.raise(event.need, at);
    case "need.postponed":
      return view.needs.setPostponed(event.need, event.by, event.postponed ? view.revision + 1 : 0);
    case "need.met":
      return view.needs.delete(event.need);
    default:
      if (isRuleEvent(event)) return applyRuleEvent(view, event, at);
      if (isQueueEvent(event)) return applyQueueEvent(view, event, at);
      return isTicketEvent(event) ? applyTicketEvent(view, event, at) : applyKnowledgeEvent(view, event, at);
  }
}

function updateTrigger(view: View, id: string, change: Partial<Trigger>): void {
  const before = view.triggers.get(id);
  const after = { ...before, ...change };
  view.triggers.put(after);
  const increase = Number(after.status === "evaluated") - Number(before.status === "evaluated");
  view.totals.update("totals", ({ evaluated }) => ({ evaluated: evaluated + increase }));
}

function expireTrigger(view: View, { id, channel, key, thread }: Trigger): void {
  for (const evaluation of view.evaluations.ofTrigger(id)) view.evaluations.delete(evaluation.id);
  view.triggerWords.delete(id);
  view.triggers.delete(id);
  view.expiredTriggers.put({ id, channel, key, thread });
}

/** Notes that a person has taken a message away from a ticket, or that the ticket has been given it again. */
function setWithdrawn(view: View, ticket: string, trigger: string, isWithdrawn: boolean): void {
  view.tickets.update(ticket, ({ withdrawn }) => ({
    withdrawn: isWithdrawn ? [...withdrawn, trigger] : withdrawn.filter((id) => id !== trigger),
  }));
}
