import type { Result } from "../../domain/evidence";
import { type Failure, type Forge, NO_PROBLEM, type Pull, type PullState } from "../../domain/forge";
import { phrasesFor } from "../../domain/phrases";
import { mask } from "../../domain/secrets";
import { oneLine } from "../../domain/text";
import { isBusy, shortId, type Ticket } from "../../domain/ticket";
import { published, requestStop, tell } from "../../domain/ticket-events";
import { type Address, addressOf, type Envelope, isAllowed } from "../../domain/trigger";
import type { View } from "../../store/view";
import { close } from "./commands";
import { logExcerpt } from "./log-excerpt";
import type { PullParts } from "./parts";
import { errand } from "./publish";

/** Closes the ticket of a pull request that is over. One that is at work is stopped first, and whoever waited for that work is told. */
export async function closeWith(parts: PullParts, ticket: Ticket, { state, head, target }: PullState): Promise<void> {
  const { journal } = parts;
  if (isBusy(ticket)) {
    // Its thread needs no word of a stop that is only the first step of closing.
    const quiet = {
      type: "ticket.addressed",
      ticket: ticket.id,
      thread: ticket.threads[0] ?? "",
      askers: [] as [],
    } as const;
    return journal.commit((transaction) =>
      transaction.emit(quiet, ...requestStop(transaction.view.tickets.get(ticket.id))),
    );
  }
  const commit = await parts.branches.save(ticket.id);
  const { view } = journal;
  const { pushed = 0, tip } = ticket.publishing ?? {};
  // A push can reach the branch just after its pull request has ended.
  const pushedLate =
    tip !== undefined &&
    tip.commit !== head &&
    (await parts
      .remote(ticket)
      .contains(tip.commit, head)
      .catch(() => false));
  const unpushed = pushedLate || (commit !== undefined && commit !== view.results.find(pushed)?.evidence.commit);
  await journal.commit((transaction) => {
    const now = view.tickets.get(ticket.id);
    const text = phrasesFor(now.request).leftOut[state === "merged" ? "merged" : "closed"](shortId(now.id));
    const settled = { tried: view.results.latest(now.id)?.id ?? 0, ...NO_PROBLEM };
    if (!isBusy(now) && !now.closure)
      transaction.emit(
        ...tell(now, { kind: "notice", text }, pushedLate ? now.askers : leftOut(view, now)),
        published(now, settled),
      );
  });
  await close(
    parts,
    ticket.id,
    state === "merged" ? { how: "merged", branch: target, commit: head } : { how: "discarded", commit },
    { withPull: true, keepBranch: unpushed },
  );
}

/** The people who have asked the ticket for something that its pull request does not have, and that is not answered. */
function leftOut(view: View, { id, publishing }: Ticket): Address[] {
  const pushed = view.results.find(publishing?.pushed ?? 0);
  const rest = view.moves.latestTo(id, "done");
  const upToDate = pushed !== undefined && pushed.evidence.commit === view.results.latest(id)?.evidence.commit;
  const since = (upToDate ? rest : pushed)?.at ?? 0;
  const asked = view.evaluations
    .ofTicket(id)
    .filter(({ at, action, current }) => at > since && current && (action === "accept" || action === "attach"))
    .map(({ trigger }) => view.triggers.get(trigger));
  const held = view.triggers.heldFeedbackFor(id);
  const people = [...asked, ...held].filter(({ sender }) => isAllowed({ sender }) && !sender?.bot);
  return [...new Map(people.map((trigger) => [trigger.thread, addressOf(trigger)])).values()];
}

/** For a ticket whose latest result is on its pull request: takes in people's commits, or else hears of failed checks. */
export async function follow(
  parts: PullParts,
  forge: Forge,
  ticket: Ticket,
  result: Result,
  pull: PullState,
): Promise<void> {
  const tip = ticket.publishing?.tip;
  if (!tip || ticket.status !== "done") return;
  if (pull.head !== tip.commit) {
    // The forge may only be slow to show our own push.
    const there = await parts.remote(ticket).fetch(`refs/heads/${tip.branch}`);
    if (there && there !== tip.commit)
      await errand(parts, ticket, result, { onto: result.base, absorb: { from: tip.commit, to: there } });
    return;
  }
  const keyOf = ({ name }: Failure): string => `check ${pull.head} ${name}`;
  const fresh = (await forge.failures(pull)).filter(
    (one) => !parts.journal.view.findTriggerId(pull.channel, keyOf(one)),
  );
  const heard: { key: string; text: string; url?: string; background: string }[] = [];
  for (const failure of new Map(fresh.map((one) => [one.name, one])).values()) {
    const text = `The check "${oneLine(failure.name, 200)}" has failed on your pull request. If the cause is something that you did or left out, mend it. If it is not, change nothing and say why.`;
    heard.push({
      key: keyOf(failure),
      text,
      url: failure.url,
      background: mask(logExcerpt(await failure.log()), parts.secrets()),
    });
  }
  // They are stored together, so that they make one round.
  await parts.journal.commit((transaction) => {
    for (const { text, background, ...rest } of heard) {
      const envelope = { id: transaction.view.nextTriggerId, ...fromChecks(pull, ticket), ...rest };
      transaction.emit({ type: "trigger.stored", envelope, text, background: background || undefined });
    }
  });
}

function fromChecks({ channel, thread, number }: Pull, { id }: Ticket): Omit<Envelope, "id" | "key"> {
  const from = `${channel}:checks`;
  return {
    channel,
    thread,
    place: thread.replace(/[#!]\d+$/, ""),
    pull: number,
    from,
    sender: { id: from, standing: "allowed", bot: true },
    directive: { action: "attach", ticket: id },
    feedback: true,
  };
}
