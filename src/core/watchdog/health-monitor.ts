import type { Spend } from "../../domain/sessions/spend";
import { isBusy } from "../../domain/tickets/ticket";
import type { Finding } from "../../domain/watchdog/finding";
import { formatByteSize, formatCost } from "../../lib/format";
import { formatCount } from "../../lib/text";
import type { View } from "../../store/view";
import { minutesToTicks, type WatchdogDeps } from "./deps";
import { clearFindings } from "./escalate";

const MIN_FREE_BYTES = 1_000_000_000;
const UNUSUAL_SPEND_FACTOR = 3;
const MIN_UNUSUAL_SPEND = { usd: 5, tokens: 50_000_000 };

/** A symptom becomes a finding once it has lasted this many minutes. */
const GRACE_MINUTES = { queue: 10, channel: 10, outbox: 15, disk: 0, spend: 0 };

interface Symptom extends Pick<Finding, "channel" | "evidence"> {
  kind: keyof typeof GRACE_MINUTES;
  /** A falling level shows progress, and starts the grace period again. */
  level?: number;
}

const symptomKey = ({ kind, channel = "" }: Pick<Finding, "kind" | "channel">): string => `${kind} ${channel}`;

/** Watches all but the Workers: the Router's queue, the channels and their outbox, the disk and spending. */
export class HealthMonitor {
  private lastSeen = new Map<string, { ticks: number; level: number }>();

  constructor(private readonly deps: WatchdogDeps) {}

  async tick(): Promise<void> {
    const symptoms = await findSymptoms(this.deps);
    const previous = this.lastSeen;
    this.lastSeen = new Map();
    for (const { level = 0, ...symptom } of symptoms) {
      const before = previous.get(symptomKey(symptom));
      const seen = before && level >= before.level ? { ...before, ticks: before.ticks + 1 } : { ticks: 0, level };
      this.lastSeen.set(symptomKey(symptom), seen);
    }
    await this.deps.journal.commit(({ view: { findings }, emit }) => {
      // An earlier release may have left a finding about the provider open.
      const open = findings.openWithoutTicket().filter(({ kind }) => kind in GRACE_MINUTES || kind === "provider");
      emit(...clearFindings(open.filter((finding) => !this.lastSeen.has(symptomKey(finding)))));
      for (const { kind, channel, evidence } of symptoms) {
        const key = symptomKey({ kind, channel });
        const hasLasted = (this.lastSeen.get(key)?.ticks ?? 0) >= minutesToTicks(GRACE_MINUTES[kind]);
        if (hasLasted && !open.map(symptomKey).includes(key))
          emit({ type: "finding.raised", finding: { id: findings.nextSeq(), kind, channel, evidence } });
      }
    });
  }
}

async function findSymptoms(deps: WatchdogDeps): Promise<Symptom[]> {
  const { view } = deps.journal;
  const freeBytes = await deps.freeBytes();
  // An outage has a notice of its own, which explains the queue.
  const symptoms = [deps.isRouterDown() ? undefined : queueSymptom(view, deps.clock.now())];
  for (const { channel, state, detail } of deps.channelHealth()) {
    const evidence = [`${channel} has not been connected for ${GRACE_MINUTES.channel} minutes.`, detail];
    symptoms.push(state === "connected" ? outboxSymptom(view, channel) : { kind: "channel", channel, evidence });
  }
  if (freeBytes < MIN_FREE_BYTES) {
    const evidence = [`${formatByteSize(freeBytes)} are free where the store is. Cleaning up worktrees frees some.`];
    symptoms.push({ kind: "disk", evidence });
  }
  return [...symptoms, spendSymptom(view, deps.clock.now())].filter((symptom) => symptom !== undefined);
}

function queueSymptom(view: View, now: number): Symptom | undefined {
  // When routing waits for a person, that person has paused it or has been told.
  if (view.isRoutingBlocked) return undefined;
  const oldest = view.triggers.oldestStored();
  if (!oldest || now - oldest.at < 60_000) return undefined;
  const level = view.triggers.countStored();
  const text = `The queue has not shrunk for ${GRACE_MINUTES.queue} minutes. It holds ${formatCount(level, "trigger")}, from ${oldest.id} on.`;
  return { kind: "queue", level, evidence: [text] };
}

function outboxSymptom(view: View, channel: string): Symptom | undefined {
  const waiting = view.replies
    .oldestUndeliveredOfEachThread(channel)
    // A result's reply rightly waits for its push, which waits until the ticket is no longer busy.
    .filter(({ evidence, ticket }) => !(evidence && ticket && isBusy(view.tickets.get(ticket))));
  const [first] = waiting;
  if (!first) return undefined;
  const text = `A reply to ${first.thread} has waited for ${GRACE_MINUTES.outbox} minutes. Replies wait in ${formatCount(waiting.length, "thread")}.`;
  return { kind: "outbox", channel, level: -first.id, evidence: [text] };
}

/** Compares today with the busiest recent day that had any spending, so that a quiet weekend raises no alarm. */
function spendSymptom(view: View, now: number): Symptom | undefined {
  const today = view.days.containing(now);
  const earlier = view.days.newestBefore(today, 14).map((day) => day.spend);
  if (earlier.length < 3) return undefined;
  const isPriced = today.spend.costUsd > 0 && earlier.some(({ costUsd }) => costUsd > 0);
  const amountOf = ({ costUsd, inputTokens, outputTokens }: Spend): number =>
    isPriced ? costUsd : inputTokens + outputTokens;
  const format = (amount: number): string =>
    isPriced ? formatCost({ ...today.spend, costUsd: amount }) : formatCount(amount, "token");
  const most = Math.max(...earlier.map(amountOf));
  if (amountOf(today.spend) < Math.max(most * UNUSUAL_SPEND_FACTOR, MIN_UNUSUAL_SPEND[isPriced ? "usd" : "tokens"]))
    return undefined;
  const text = `Today has used ${format(amountOf(today.spend))} so far. None of the last ${earlier.length} working days used more than ${format(most)}.`;
  return { kind: "spend", evidence: [text] };
}
