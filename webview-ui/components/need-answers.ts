import type { InboxItem, Need } from "../../src/api/board";
import { t, words } from "../l10n";
import { askEditor, callApi, runCommand } from "../transport/editor";

/** A need, with the others of the same cause if it is shown as an item of the inbox. */
export type ShownNeed = Need & Partial<Pick<InboxItem, "needs">>;

export interface NeedAnswer {
  label: string;
  run: () => Promise<unknown>;
  isPrimary?: boolean;
  /** The answer only opens a picker or a form, so the need may stay. */
  asksMore?: boolean;
}

function listNeedIds({ id, needs }: ShownNeed): string[] {
  return needs?.map((need) => need.id) ?? [id];
}

export function listTickets(need: ShownNeed): string[] {
  return (need.needs ?? [need]).flatMap(({ ticket }) => ticket ?? []);
}

/** Lists the ready-made answers to a need. Each applies to exactly the needs that are shown. */
export function listAnswers(need: ShownNeed): NeedAnswer[] {
  const { kind, ticket, trigger, finding, choices, options = [] } = need;
  if (choices) {
    return [
      ...listChoices(need),
      ...(kind === "setUp" ? [commandAnswer(t("Set Up Project"), "setUpProject")] : []),
      ...(finding && ticket ? [{ label: t("Stop"), run: () => callApi("stop", { ticket }) }] : []),
    ];
  }
  if (trigger) return listRoutingAnswers(trigger);
  if (kind === "failure") return listFailureAnswers(need);
  if (kind === "model")
    return [
      { ...commandAnswer(t("Set Up Model"), "setUpModel"), isPrimary: true },
      { label: t("Try Again"), run: () => callApi("retry", {}), asksMore: true },
    ];
  return options.map((text) => ({ label: text, run: () => askEditor({ kind: "send", text, ticket }) }));
}

/** Routes a trigger by hand: one that is held, or else one whose evaluation is to be `overruled`. */
export function listRoutingAnswers(trigger: string, overruled?: { id: number; action: string }): NeedAnswer[] {
  const { id: evaluation, action: taken } = overruled ?? {};
  const route = (label: string, action: "accept" | "retry" | "ignore"): NeedAnswer => ({
    label,
    run: () => callApi("place", { trigger, placement: { action }, evaluation }),
  });
  const pickTicket = (): Promise<unknown> => askEditor({ kind: "pickTicket", trigger, evaluation });
  return [
    taken !== "accept" && { ...route(t("New Ticket"), "accept"), isPrimary: !overruled },
    { label: t("Give to Ticket…"), run: pickTicket, asksMore: true },
    !overruled && route(t("Route Again"), "retry"),
    taken !== "ignore" && route(t("Ignore"), "ignore"),
  ].filter((answer) => answer !== false);
}

export function dismissAll(need: ShownNeed): Promise<unknown> {
  return Promise.all(listNeedIds(need).map((id) => callApi("dismiss", { need: id })));
}

function listChoices(need: ShownNeed): NeedAnswer[] {
  const others = listNeedIds(need).slice(1);
  // Trusting a ticket with all commands is a decision about that one ticket, so it is made on the ticket's page.
  const choices = need.choices?.filter(({ id }) => id !== "ticket" || others.length === 0) ?? [];
  return choices.map((choice, index) => ({
    label: words.choice(need, choice),
    run: () => callApi("choose", { need: need.id, choice: choice.id, others }),
    isPrimary: index === 0,
  }));
}

function listFailureAnswers(need: ShownNeed): NeedAnswer[] {
  const tickets = listTickets(need);
  const resume = { run: () => Promise.all(tickets.map((ticket) => callApi("resume", { ticket }))), isPrimary: true };
  if (tickets.length > 1) return [{ ...resume, label: t("Resume All") }];
  return [{ ...resume, label: t("Resume") }, commandAnswer(t("Another Agent or Model…"), "retryTicket", need.ticket)];
}

function commandAnswer(label: string, ...command: Parameters<typeof runCommand>): NeedAnswer {
  return { label, run: () => runCommand(...command), asksMore: true };
}
