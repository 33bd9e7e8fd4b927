import { byteSize, dollars } from "../../domain/amounts";
import type { Finding } from "../../domain/finding";
import type { Spend } from "../../domain/model";
import { count } from "../../domain/text";
import { isBusy } from "../../domain/ticket";
import type { View } from "../../store/view";
import { clearing } from "./escalate";
import { ticks, type WatchdogParts } from "./parts";

const MIN_FREE_BYTES = 1_000_000_000;
const FAILURES = 5;
const SPEND_FACTOR = 3;
const SPEND_FLOORS = { usd: 5, tokens: 50_000_000 };

/** A symptom is a finding once it has lasted so many minutes. */
const PATIENCE = { queue: 10, channel: 10, outbox: 15, provider: 2, disk: 0, spend: 0 };

interface Symptom extends Pick<Finding, "channel" | "evidence"> {
  kind: keyof typeof PATIENCE;
  /** If it falls, things are moving, and patience starts again. */
  level?: number;
}

const keyOf = ({ kind, channel = "" }: Pick<Finding, "kind" | "channel">): string => `${kind} ${channel}`;

/** The rules on all but the Workers. */
export class HealthWatch {
  private seen = new Map<string, { ticks: number; level: number }>();

  constructor(private readonly parts: WatchdogParts) {}

  async tick(): Promise<void> {
    const { journal } = this.parts;
    const symptoms = await symptomsNow(this.parts);
    this.seen = new Map(
      symptoms.map(({ level = 0, ...symptom }) => {
        const before = this.seen.get(keyOf(symptom));
        return [
          keyOf(symptom),
          before && level >= before.level ? { ...before, ticks: before.ticks + 1 } : { ticks: 0, level },
        ];
      }),
    );
    await journal.commit((transaction) => {
      const { findings } = transaction.view;
      const open = findings.openWithoutTicket().filter(({ kind }) => kind in PATIENCE);
      const over = open.filter((finding) => !this.seen.has(keyOf(finding)));
      transaction.emit(...clearing(over));
      for (const { kind, channel, evidence } of symptoms) {
        const key = keyOf({ kind, channel });
        if ((this.seen.get(key)?.ticks ?? 0) < ticks(PATIENCE[kind]) || open.some((one) => keyOf(one) === key))
          continue;
        transaction.emit({ type: "finding.raised", finding: { id: findings.nextSeq(), kind, channel, evidence } });
      }
    });
  }
}

async function symptomsNow({
  journal: { view },
  clock,
  channels,
  failures,
  freeBytes,
}: WatchdogParts): Promise<Symptom[]> {
  const [free, failed] = [await freeBytes(), failures()];
  const symptoms: (Symptom | false | undefined)[] = [
    queue(view, clock.now()),
    ...channels().map(({ channel, state, detail }): Symptom | undefined =>
      state === "connected"
        ? outbox(view, channel)
        : {
            kind: "channel",
            channel,
            evidence: [`${channel} has not been connected for ${PATIENCE.channel} minutes.`, detail],
          },
    ),
    failed.count >= FAILURES && {
      kind: "provider",
      evidence: [`The last ${failed.count} calls have failed.`, failed.last],
    },
    free < MIN_FREE_BYTES && {
      kind: "disk",
      evidence: [`${byteSize(free)} are free where the store is. Cleaning up worktrees frees some.`],
    },
    spend(view, clock.now()),
  ];
  return symptoms.filter((symptom) => typeof symptom === "object");
}

function queue(view: View, now: number): Symptom | undefined {
  // Then it waits for a person, who knows.
  if (view.routingWaits) return undefined;
  const oldest = view.triggers.oldestStored();
  if (!oldest || now - oldest.at < 60_000) return undefined;
  const level = view.triggers.countStored();
  const evidence = [
    `The queue has not shrunk for ${PATIENCE.queue} minutes. It holds ${count(level, "trigger")}, from ${oldest.id} on.`,
  ];
  return { kind: "queue", level, evidence };
}

function outbox(view: View, channel: string): Symptom | undefined {
  const heads = view.replies
    .oldestUndeliveredOfEachThread(channel)
    // A result waits for its push, and that for the ticket to rest.
    .filter(({ evidence, ticket }) => !(evidence && ticket && isBusy(view.tickets.get(ticket))));
  const [first] = heads;
  if (!first) return undefined;
  const evidence = [
    `A reply to ${first.thread} has waited for ${PATIENCE.outbox} minutes. Replies wait in ${count(heads.length, "thread")}.`,
  ];
  return { kind: "outbox", channel, level: -first.id, evidence };
}

/** Against the busiest of the last days with any, so that a quiet weekend makes no Monday look strange. */
function spend(view: View, now: number): Symptom | undefined {
  const today = view.days.containing(now);
  const earlier = view.days.newestBefore(today, 14).map((day) => day.spend);
  if (earlier.length < 3) return undefined;
  const priced = today.spend.costUsd > 0 && earlier.some(({ costUsd }) => costUsd > 0);
  const size = ({ costUsd, inputTokens, outputTokens }: Spend): number =>
    priced ? costUsd : inputTokens + outputTokens;
  const spelt = (amount: number): string => (priced ? dollars(amount) : count(amount, "token"));
  const most = Math.max(...earlier.map(size));
  if (size(today.spend) < Math.max(most * SPEND_FACTOR, SPEND_FLOORS[priced ? "usd" : "tokens"])) return undefined;
  const evidence = [
    `Today has used ${spelt(size(today.spend))} so far. None of the last ${earlier.length} working days used more than ${spelt(most)}.`,
  ];
  return { kind: "spend", evidence };
}
