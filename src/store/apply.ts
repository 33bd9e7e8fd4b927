import { approvalId } from "../domain/approval";
import type { Event } from "../domain/event";
import { addSpend, NO_SPEND } from "../domain/model";
import { sessionId } from "../domain/ticket";
import type { Trigger } from "../domain/trigger";
import type { View } from "./view";

const NO_CRASHES = { count: 0, progress: 0 };

export function apply(view: View, event: Event, at: number): void {
  switch (event.type) {
    case "trigger.stored":
      view.triggers.put({ ...event.envelope, text: event.text, at, status: "stored" });
      view.totals.update("totals", ({ arrived }) => ({ arrived: arrived + 1 }));
      return;
    case "trigger.evaluated":
      for (const decision of event.decisions) {
        const { trigger, by } = event;
        view.evaluations.put({ id: view.evaluations.nextSeq(), trigger, by, at, current: true, ...decision });
      }
      changeTrigger(view, event.trigger, { status: "evaluated" });
      return;
    case "trigger.held":
      changeTrigger(view, event.trigger, { status: "held" });
      return;
    case "trigger.released":
      changeTrigger(view, event.trigger, { status: "stored" });
      return;
    case "trigger.handedBack":
      for (const evaluation of view.currentEvaluations(event.trigger)) {
        if (evaluation.ticket === event.ticket) view.evaluations.put({ ...evaluation, current: false });
      }
      changeTrigger(view, event.trigger, {
        status: "stored",
        handedBack: { ticket: event.ticket, reason: event.reason },
      });
      return;
    case "routing.paused":
      view.totals.update("totals", () => ({ paused: event.paused }));
      return;
    case "ticket.created":
      createTicket(view, event, at);
      return;
    case "ticket.addressed":
      view.subscriptions.put({ id: `${event.ticket} ${event.thread}`, ticket: event.ticket, thread: event.thread });
      view.tickets.update(event.ticket, ({ threads }) => ({
        threads: [...new Set([...threads, event.thread])],
        askers: event.askers,
      }));
      return;
    case "ticket.moved":
      if (event.to !== "waiting") for (const { id } of view.needsOf(event.ticket)) view.needs.delete(id);
      view.tickets.update(event.ticket, ({ stopping, crashes }) => ({
        status: event.to,
        reason: event.reason ?? null,
        stopping: stopping && event.to !== "stopped",
        crashes: event.cause === "start" || event.cause === "interrupt" ? crashes : NO_CRASHES,
        movedAt: at,
      }));
      return;
    case "ticket.stopping":
      view.tickets.update(event.ticket, () => ({ stopping: true }));
      return;
    case "ticket.crashed":
      view.tickets.update(event.ticket, () => ({ crashes: { count: event.count, progress: event.progress } }));
      return;
    case "ticket.prepared": {
      const { path, branch, base } = event.worktree;
      view.tickets.update(event.ticket, () => ({ worktree: path, branch, base }));
      return;
    }
    case "ticket.committed":
      view.tickets.update(event.ticket, () => ({ evidence: event.evidence }));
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
      else view.days.put({ ...view.dayOf(at), renewedAt: view.dayOf(at).spend });
      return;
    case "model.called":
      view.days.put({ ...view.dayOf(at), spend: addSpend(view.dayOf(at).spend, event.spend) });
      view.totals.update("totals", ({ spend }) => ({ spend: addSpend(spend, event.spend) }));
      if (event.ticket) view.tickets.update(event.ticket, ({ spend }) => ({ spend: addSpend(spend, event.spend) }));
      return;
    case "reply.queued":
      view.replies.put({ id: view.replies.nextSeq(), ...event.to, ...event.utterance, at, delivered: false });
      return;
    case "reply.delivered":
      view.replies.update(event.reply, () => ({ delivered: true }));
      return;
    case "need.raised":
      view.needs.put(event.need);
      return;
    case "need.met":
      view.needs.delete(event.need);
      return;
  }
}

function changeTrigger(view: View, id: string, change: Partial<Trigger>): void {
  const before = view.triggers.get(id);
  const after = { ...before, ...change };
  view.triggers.put(after);
  const step = Number(after.status === "evaluated") - Number(before.status === "evaluated");
  view.totals.update("totals", ({ evaluated }) => ({ evaluated: evaluated + step }));
}

function createTicket(view: View, event: Extract<Event, { type: "ticket.created" }>, at: number): void {
  const trigger = view.triggers.get(event.trigger);
  view.tickets.put({
    id: event.ticket,
    title: event.title,
    request: trigger.text,
    scope: event.scope,
    status: "queued",
    reason: null,
    stopping: false,
    trigger: trigger.id,
    requester: trigger.from,
    place: trigger.place,
    threads: [],
    askers: [],
    session: sessionId(event.ticket),
    base: trigger.base ?? null,
    worktree: null,
    branch: null,
    evidence: null,
    spend: NO_SPEND,
    renewedAt: NO_SPEND,
    subAgents: [],
    positions: {},
    crashes: NO_CRASHES,
    createdAt: at,
    movedAt: at,
  });
  view.totals.update("totals", ({ accepted }) => ({ accepted: accepted + 1 }));
}
