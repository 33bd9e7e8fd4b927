import type { Spend } from "../../domain/sessions/spend";
import { isBusy } from "../../domain/tickets/ticket";
import type { Finding } from "../../domain/watchdog/finding";
import { formatByteSize, formatDollars } from "../../lib/format";
import { formatCount } from "../../lib/text";
import type { View } from "../../store/view";
import { minutesToTicks, type WatchdogDeps } from "./deps";
import { clearFindings } from "./escalate";

const MIN_FREE_BYTES = 1_000_000_000;
const MIN_FAILED_CALLS = 5;
const SPEND_FACTOR = 3;
const SPEND_FLOORS = { usd: 5, tokens: 50_000_000 };

/** A symptom is a finding once it has lasted so many minutes. */
const GRACE_MINUTES = { queue: 10, channel: 10, outbox: 15, provider: 2, disk: 0, spend: 0 };

interface Symptom extends Pick<Finding, "channel" | "evidence"> {
  kind: keyof typeof GRACE_MINUTES;
  /** If it falls, things are moving, and patience starts again. */
  level?: number;
}

const symptomKey = ({ kind, channel = "" }: Pick<Finding, "kind" | "channel">): string => `${kind} ${channel}`;

/** The rules on all but the Workers. */
export class HealthMonitor {
  private seen = new Map<string, { ticks: number; level: number }>();

  constructor(private readonly parts: WatchdogDeps) {}

  async tick(): Promise<void> {
    const { journal } = this.parts;
    const symptoms = await findSymptoms(this.parts);
    this.seen = new Map(
      symptoms.map(({ level = 0, ...symptom }) => {
        const before = this.seen.get(symptomKey(symptom));
        return [
          symptomKey(symptom),
          before && level >= before.level ? { ...before, ticks: before.ticks + 1 } : { ticks: 0, level },
        ];
      }),
    );
    await journal.commit((transaction) => {
      const { findings } = transaction.view;
      const open = findings.openWithoutTicket().filter(({ kind }) => kind in GRACE_MINUTES);
      const over = open.filter((finding) => !this.seen.has(symptomKey(finding)));
      transaction.emit(...clearFindings(over));
      for (const { kind, channel, evidence } of symptoms) {
        const key = symptomKey({ kind, channel });
        if (
          (this.seen.get(key)?.ticks ?? 0) < minutesToTicks(GRACE_MINUTES[kind]) ||
          open.some((one) => symptomKey(one) === key)
        )
          continue;
        transaction.emit({ type: "finding.raised", finding: { id: findings.nextSeq(), kind, channel, evidence } });
      }
    });
  }
}

async function findSymptoms({
  journal: { view },
  clock,
  channelHealth: channels,
  modelFailures: failures,
  freeBytes,
}: WatchdogDeps): Promise<Symptom[]> {
  const [free, failed] = [await freeBytes(), failures()];
  const symptoms: (Symptom | false | undefined)[] = [
    queueSymptom(view, clock.now()),
    ...channels().map(({ channel, state, detail }): Symptom | undefined =>
      state === "connected"
        ? outboxSymptom(view, channel)
        : {
            kind: "channel",
            channel,
            evidence: [`${channel} has not been connected for ${GRACE_MINUTES.channel} minutes.`, detail],
          },
    ),
    failed.count >= MIN_FAILED_CALLS && {
      kind: "provider",
      evidence: [`The last ${failed.count} calls have failed.`, failed.lastMessage],
    },
    free < MIN_FREE_BYTES && {
      kind: "disk",
      evidence: [`${formatByteSize(free)} are free where the store is. Cleaning up worktrees frees some.`],
    },
    spendSymptom(view, clock.now()),
  ];
  return symptoms.filter((symptom) => typeof symptom === "object");
}

function queueSymptom(view: View, now: number): Symptom | undefined {
  // Then it waits for a person, who knows.
  if (view.routingWaits) return undefined;
  const oldest = view.triggers.oldestStored();
  if (!oldest || now - oldest.at < 60_000) return undefined;
  const level = view.triggers.countStored();
  const evidence = [
    `The queue has not shrunk for ${GRACE_MINUTES.queue} minutes. It holds ${formatCount(level, "trigger")}, from ${oldest.id} on.`,
  ];
  return { kind: "queue", level, evidence };
}

function outboxSymptom(view: View, channel: string): Symptom | undefined {
  const heads = view.replies
    .oldestUndeliveredOfEachThread(channel)
    // A result waits for its push, and that for the ticket to rest.
    .filter(({ evidence, ticket }) => !(evidence && ticket && isBusy(view.tickets.get(ticket))));
  const [first] = heads;
  if (!first) return undefined;
  const evidence = [
    `A reply to ${first.thread} has waited for ${GRACE_MINUTES.outbox} minutes. Replies wait in ${formatCount(heads.length, "thread")}.`,
  ];
  return { kind: "outbox", channel, level: -first.id, evidence };
}

/** Against the busiest of the last days with any, so that a quiet weekend makes no Monday look strange. */
function spendSymptom(view: View, now: number): Symptom | undefined {
  const today = view.days.containing(now);
  const earlier = view.days.newestBefore(today, 14).map((day) => day.spend);
  if (earlier.length < 3) return undefined;
  const priced = today.spend.costUsd > 0 && earlier.some(({ costUsd }) => costUsd > 0);
  const size = ({ costUsd, inputTokens, outputTokens }: Spend): number =>
    priced ? costUsd : inputTokens + outputTokens;
  const spelt = (amount: number): string => (priced ? formatDollars(amount) : formatCount(amount, "token"));
  const most = Math.max(...earlier.map(size));
  if (size(today.spend) < Math.max(most * SPEND_FACTOR, SPEND_FLOORS[priced ? "usd" : "tokens"])) return undefined;
  const evidence = [
    `Today has used ${spelt(size(today.spend))} so far. None of the last ${earlier.length} working days used more than ${spelt(most)}.`,
  ];
  return { kind: "spend", evidence };
}
