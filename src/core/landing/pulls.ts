import { Bell } from "../../domain/bell";
import { isTransient } from "../../domain/channel";
import { NO_PROBLEM, Pull } from "../../domain/forge";
import type { Alert } from "../../domain/loop";
import { messageOf, Refusal } from "../../domain/refusal";
import { mask } from "../../domain/secrets";
import { oneLine } from "../../domain/text";
import { shortId, type Ticket } from "../../domain/ticket";
import { published } from "../../domain/ticket-events";
import { closeWith, follow } from "./follow";
import { forgeOf, type PullParts } from "./parts";
import { publish, record } from "./publish";
import { clear } from "./start";

const WAKING = /^(ticket\.(created|released|moved|published)|reply\.(delivered|withheld))$/;

interface Timing {
  pollMs: () => number;
  alert: Alert;
}

/** Starts remote tickets, pushes results and follows pull requests, until the signal is aborted. */
export async function runPulls(parts: PullParts, timing: Timing, signal: AbortSignal): Promise<void> {
  const { tickets } = parts.journal.view;
  await Promise.all([
    tend(parts, { ...timing, list: () => tickets.awaitingBase() }, signal, {
      isUrgent: () => true,
      step: (ticket) => clear(parts, ticket),
    }),
    tend(parts, { ...timing, list: () => tickets.publishing() }, signal, {
      isUrgent: (ticket) => parts.journal.view.awaitsPublishing(ticket),
      step: (ticket) =>
        stepWithRetry(parts, ticket).catch((error: unknown) =>
          signal.aborted ? undefined : blame(parts, ticket, error),
        ),
    }),
  ]);
}

/** A person wants a pull request. Resolves once there is one with the ticket's result. */
export async function requestPull(parts: PullParts, name: string): Promise<Ticket> {
  const { journal } = parts;
  if (!(await parts.forge()))
    throw new Refusal(
      "No forge is connected. Connect GitHub or GitLab in VS Code, or in the settings of `superagent serve`.",
    );
  const id = await journal.commit((transaction) => {
    const ticket = transaction.view.tickets.getByPrefix(name);
    if (ticket.status !== "done")
      throw new Refusal(
        `Ticket ${shortId(ticket.id)} is ${ticket.closure?.how ?? ticket.status}. Only one that is done can be pushed.`,
      );
    if (ticket.changedFiles === 0) throw new Refusal(`Ticket ${shortId(ticket.id)} has changed no file.`);
    transaction.emit(published(ticket, { tried: 0 }));
    return ticket.id;
  });
  const ticket = await journal.until((view) => {
    const now = view.tickets.get(id);
    return view.awaitsPublishing(now) && ["done", "queued", "running"].includes(now.status) ? undefined : now;
  });
  const { pull, problem } = ticket.publishing ?? {};
  if (pull && problem === undefined) return ticket;
  throw new Refusal(problem ?? `Ticket ${shortId(id)} is ${ticket.status}, and has nothing to push for now.`);
}

/** Takes a step for each ticket at every poll, and for an urgent one whenever it has changed. */
async function tend(
  { journal, clock, secrets }: PullParts,
  { list, pollMs, alert }: Timing & { list: () => Ticket[] },
  signal: AbortSignal,
  { isUrgent, step }: { isUrgent: (ticket: Ticket) => boolean; step: (ticket: Ticket) => Promise<void> },
): Promise<void> {
  const bell = new Bell();
  const unsubscribe = journal.onCommit((events) => events.some(({ type }) => WAKING.test(type)) && bell.ring());
  const troubles = new Map<string, string>();
  const running = (): boolean => !signal.aborted;
  for (let polledAt = -Infinity; running();) {
    const due = clock.awakeMs() - polledAt >= pollMs();
    if (due) polledAt = clock.awakeMs();
    const ids = list().map(({ id }) => id);
    const troubled = troubles.size > 0;
    for (const id of troubles.keys()) if (due || !ids.includes(id)) troubles.delete(id);
    for (const id of ids) {
      const ticket = journal.view.tickets.get(id);
      if (!running() || ticket.closure || troubles.has(id) || !(due || isUrgent(ticket))) continue;
      await step(ticket).catch((error: unknown) =>
        troubles.set(id, `Ticket ${shortId(id)} waits. ${mask(messageOf(error), secrets())}`),
      );
    }
    if (running() && (troubled || troubles.size > 0)) alert([...troubles.values()][0]);
    await bell.waitAtMost(polledAt + pollMs() - clock.awakeMs(), clock, signal);
  }
  unsubscribe();
}

/** A waiting result is worth a second attempt at once, since it would otherwise go out without its link. */
async function stepWithRetry(parts: PullParts, ticket: Ticket): Promise<void> {
  const { view } = parts.journal;
  try {
    await step(parts, ticket);
  } catch (error) {
    const now = view.tickets.get(ticket.id);
    if (!isTransient(error) || !view.awaitsPublishing(now)) throw error;
    await step(parts, now);
  }
}

async function step(parts: PullParts, ticket: Ticket): Promise<void> {
  const { journal } = parts;
  const { pull: known, pushed = 0, tried = 0, problem } = ticket.publishing ?? {};
  const result = journal.view.results.latest(ticket.id);
  const unsent =
    result && (result.id > tried || (problem !== undefined && (!known || result.id > pushed))) ? result : undefined;
  if (!known && !unsent) return;
  const forge = await (known ? forgeOf(parts, known.channel) : parts.forge(forgeName(parts, ticket)));
  if (!forge)
    return journal.commit((transaction) =>
      transaction.emit({ type: "ticket.published", ticket: ticket.id, publishing: null }),
    );
  const pull = known && (await forge.pull(known.number));
  if (pull && pull.state !== "open") return closeWith(parts, ticket, pull);
  if (unsent) return publish(parts, forge, ticket, unsent, pull);
  if (pull && result && pushed > 0) await follow(parts, forge, ticket, result, pull);
  if (problem !== undefined) await record(parts, ticket, NO_PROBLEM);
}

/** It shows on the ticket, and lets a result that has waited for its link go out. */
async function blame(parts: PullParts, ticket: Ticket, error: unknown): Promise<void> {
  const { view } = parts.journal;
  const problem = oneLine(mask(messageOf(error), parts.secrets()), 600);
  const name = forgeName(parts, ticket);
  const isUp =
    name === undefined ||
    (await parts.forge(name).then(
      (forge) => forge?.isUp() ?? true,
      () => false,
    ));
  const forgeDown = isUp ? undefined : name;
  const { publishing } = ticket;
  if (problem !== publishing?.problem || forgeDown !== publishing.forgeDown || view.awaitsPublishing(ticket))
    await record(parts, ticket, { problem, forgeDown, tried: view.results.latest(ticket.id)?.id ?? 0 });
}

/** The forge that has the ticket's pull request, or else the one that asked for it. */
function forgeName({ journal }: PullParts, { publishing, trigger }: Ticket): Pull["channel"] | undefined {
  return publishing?.pull?.channel ?? Pull.shape.channel.safeParse(journal.view.triggers.get(trigger).channel).data;
}
