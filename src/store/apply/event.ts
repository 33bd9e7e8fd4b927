import type { JournalEvent } from "../../domain/event";
import type { Trigger } from "../../domain/messages/trigger";
import { addSpend, NO_SPEND } from "../../domain/sessions/spend";
import { approvalId } from "../../domain/tickets/approval";
import type { View } from "../view";
import { applyKnowledgeEvent } from "./knowledge";
import { applyTicketEvent } from "./ticket";

export function applyEvent(view: View, event: JournalEvent, at: number): void {
  switch (event.type) {
    case "trigger.stored":
      view.triggers.put({ ...event.envelope, text: event.text, background: event.background, at, status: "stored" });
      view.totals.update("totals", ({ arrived }) => ({ arrived: arrived + 1 }));
      return;
    case "trigger.evaluated":
      for (const decision of event.decisions) {
        const { trigger, by } = event;
        view.evaluations.put({ id: view.evaluations.nextSeq(), trigger, by, at, current: true, ...decision });
        if (decision.action === "attach" && decision.ticket) setWithdrawn(view, decision.ticket, trigger, false);
      }
      updateTrigger(view, event.trigger, { status: "evaluated" });
      return;
    case "trigger.admitted": {
      const { sender } = view.triggers.get(event.trigger);
      updateTrigger(view, event.trigger, {
        status: "stored",
        from: event.from,
        admitted: true,
        sender: sender && { ...sender, standing: "allowed" },
      });
      return;
    }
    case "trigger.held":
      updateTrigger(view, event.trigger, { status: "held" });
      return;
    case "trigger.released":
      updateTrigger(view, event.trigger, { status: "stored" });
      return;
    case "trigger.handedBack":
      for (const evaluation of view.evaluations.current(event.trigger)) {
        if (evaluation.ticket === event.ticket) view.evaluations.put({ ...evaluation, current: false });
      }
      updateTrigger(view, event.trigger, {
        status: "stored",
        handedBack: { ticket: event.ticket, reason: event.reason },
      });
      return;
    case "trigger.overruled":
      for (const evaluation of view.evaluations.current(event.trigger)) {
        if (event.evaluation !== undefined && evaluation.id !== event.evaluation) continue;
        view.evaluations.put({ ...evaluation, current: false });
        if (evaluation.action === "attach" && evaluation.ticket)
          setWithdrawn(view, evaluation.ticket, event.trigger, true);
      }
      return;
    case "triggers.expired":
      for (const id of event.triggers) expireTrigger(view, view.triggers.get(id));
      return;
    case "routing.paused":
      view.totals.update("totals", () => ({ paused: event.paused }));
      return;
    case "session.accounted":
      view.tickets.update(event.ticket, ({ positions }) => ({
        positions: { ...positions, [event.session]: event.position },
      }));
      return;
    case "subAgent.started":
      view.tickets.update(event.ticket, ({ subAgents }) => ({
        subAgents: [...subAgents, { id: event.subAgent, task: event.task, ended: false }],
      }));
      return;
    case "subAgent.ended":
      view.tickets.update(event.ticket, ({ subAgents }) => ({
        subAgents: subAgents.map((agent) => (agent.id === event.subAgent ? { ...agent, ended: true } : agent)),
      }));
      return;
    case "approval.decided":
      view.decisions.put({ id: event.need, allowed: event.allowed });
      return;
    case "approval.remembered":
      view.approvals.put({ id: approvalId(event.approval), ...event.approval });
      return;
    case "approval.revoked":
      view.approvals.delete(approvalId(event.approval));
      return;
    case "budget.renewed":
      if (event.ticket) view.tickets.update(event.ticket, ({ spend }) => ({ renewedAt: spend }));
      else view.days.put({ ...view.days.containing(at), renewedAt: view.days.containing(at).spend });
      return;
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
    case "reply.queued":
      view.replies.put({ id: view.replies.nextSeq(), ...event.to, ...event.utterance, at, delivered: false });
      return;
    case "reply.delivered":
      view.replies.update(event.reply, () => ({ delivered: true }));
      return;
    case "reply.withheld":
      view.replies.update(event.reply, () => ({ delivered: true, withheld: event.reason }));
      return;
    case "channel.saved":
      if (event.state) view.channels.put({ id: event.channel, ...event.state });
      else view.channels.delete(event.channel);
      return;
    case "device.retired":
      if (event.retired) view.retiredDevices.put({ id: event.device });
      else view.retiredDevices.delete(event.device);
      return;
    case "install.named":
      view.installs.put({ id: event.install });
      return;
    case "need.raised":
      if (event.need.ticket && event.need.kind !== "review" && !view.needs.find(event.need.id))
        view.tickets.update(event.need.ticket, ({ interruptions }) => ({ interruptions: interruptions + 1 }));
      view.needs.put(event.need);
      return;
    case "need.met":
      view.needs.delete(event.need);
      return;
    case "note.saved":
    case "note.forgotten":
    case "finding.raised":
    case "finding.cleared":
    case "draft.tried":
    case "draft.made":
    case "draft.moved":
    case "erasure.ordered":
    case "erasure.done":
      applyKnowledgeEvent(view, event, at);
      return;
    default:
      applyTicketEvent(view, event, at);
  }
}

function updateTrigger(view: View, id: string, change: Partial<Trigger>): void {
  const before = view.triggers.get(id);
  const after = { ...before, ...change };
  view.triggers.put(after);
  const step = Number(after.status === "evaluated") - Number(before.status === "evaluated");
  view.totals.update("totals", ({ evaluated }) => ({ evaluated: evaluated + step }));
}

function expireTrigger(view: View, { id, channel, key, thread }: Trigger): void {
  for (const evaluation of view.evaluations.ofTrigger(id)) view.evaluations.delete(evaluation.id);
  view.triggerWords.delete(id);
  view.triggers.delete(id);
  view.expired.put({ id, channel, key, thread });
}

function setWithdrawn(view: View, ticket: string, trigger: string, away: boolean): void {
  view.tickets.update(ticket, ({ withdrawn }) => ({
    withdrawn: away ? [...withdrawn, trigger] : withdrawn.filter((id) => id !== trigger),
  }));
}
