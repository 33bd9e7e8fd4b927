import * as z from "zod";
import { Sender } from "../messages/trigger";
import { ASSUMED_PRICES } from "../sessions/spend";
import { describeSetUpFault, type SetUpFault } from "../verification/set-up-fault";
import { getCommandPrefix, Permission } from "./approval";
import type { ExceededLimit } from "./budget";

export const NeedChoice = z.enum(["allow", "prefix", "ticket", "always", "me", "retry", "deny"]);
export type NeedChoice = z.infer<typeof NeedChoice>;

/** A need is something that only a person can give. */
export const Need = z.object({
  /** The id is made of the kind and the subject, so that asking twice makes one need. */
  id: z.string(),
  kind: z.enum(["answer", "model", "routing", "approval", "budget", "watchdog", "note", "failure", "review", "setUp"]),
  text: z.string(),
  /** A question may suggest these answers. The chosen answer goes to the Worker as a message. */
  options: z.array(z.string()).optional(),
  /** One of these choices settles an approval or a budget. The first is the default. */
  choices: z.array(z.object({ id: NeedChoice, label: z.string() })).optional(),
  permission: Permission.optional(),
  /** Holds the whole command to approve, with any invisible character spelt out. */
  command: z.string().optional(),
  /** Describes the limit of the budget that is used up. */
  limit: z.string().optional(),
  /** Estimated costs helped to use up the budget. */
  estimated: z.boolean().optional(),
  /** The budget is that of all the machine's repositories together. */
  machine: z.boolean().optional(),
  ticket: z.string().optional(),
  trigger: z.string().optional(),
  note: z.string().optional(),
  finding: z.number().optional(),
  /** Names the trigger's sender, if the sender is not allowed. */
  sender: Sender.optional(),
  /** Counts the messages from further strangers that were ignored because too many were waiting already. */
  turnedAway: z.number().optional(),
});
export type Need = z.infer<typeof Need>;

/** A failure or a result to review holds up no work, so a person may dismiss it. */
export function isOutcomeNeed({ kind }: Need): boolean {
  return kind === "failure" || kind === "review";
}

/** A missing model and a used-up budget for the day hold up every ticket. */
export function holdsUpAllWork({ id }: Pick<Need, "id">): boolean {
  return id === needId.model || id === needId.dayBudget;
}

export const needId = {
  failure: (ticket: string): string => `failure:${ticket}`,
  review: (ticket: string): string => `review:${ticket}`,
  model: "model",
  setUp: "set-up",
  dayBudget: "budget",
  budget: (ticket: string): string => `budget:${ticket}`,
  answer: (ticket: string): string => `answer:${ticket}`,
  watchdog: (ticket: string): string => `watchdog:${ticket}`,
  note: (note: string): string => `note:${note}`,
  routing: (trigger: string): string => `routing:${trigger}`,
  /** Each request has its own id, so that a late click cannot approve a newer request. */
  approval: (session: string, position: number): string => `approval:${session}:${position}`,
};

export function needChoice(id: NeedChoice, label: string): { id: NeedChoice; label: string } {
  return { id, label };
}

const DENY = needChoice("deny", "Deny");

export function createApprovalNeed(id: string, ticket: string, permission: Permission): Need {
  const need = { id, kind: "approval", ticket, permission } as const;
  if (permission.kind === "setUp") return { ...createSetUpNeed(permission.fault), id, ticket };
  if (permission.kind === "plan")
    return { ...need, text: permission.text, choices: [needChoice("allow", "Approve Plan"), DENY] };
  if (permission.kind === "hosts") {
    const text = `Let this repository's Workers reach ${permission.hosts.join(" and ")}?`;
    return { ...need, text, choices: [needChoice("allow", "Allow"), DENY] };
  }
  const retry = permission.retry ? [needChoice("retry", "Try Again")] : [];
  if (permission.agent) {
    const text = `Let the agent ${permission.agent} do this whole ticket with no sandbox? It runs any command as you, without asking. ${permission.why}`;
    const choices = [...retry, needChoice("allow", "Allow All for This Ticket"), DENY];
    return { ...need, text, command: permission.command, choices };
  }
  const prefix = getCommandPrefix(permission.command);
  return {
    ...need,
    text: `Run this command with no sandbox? ${permission.why}`,
    command: permission.command.replace(/[^\P{C}\n\t]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`),
    choices: [
      ...retry,
      needChoice("allow", "Run Once"),
      ...(prefix ? [needChoice("prefix", `Always Allow "${prefix}"`)] : []),
      needChoice("ticket", "Allow All for This Ticket"),
      needChoice("always", "Always Allow All"),
      DENY,
    ],
  };
}

/** A repository has one set-up need, however many tickets wait for it. */
export function createSetUpNeed(fault: SetUpFault): Need {
  const text = describeSetUpFault(fault);
  const allow = needChoice("allow", fault.hosts.length > 0 ? "Allow" : "Try Again");
  const choices = [allow, needChoice("deny", "Go On Without")];
  return { id: needId.setUp, kind: "setUp", text, permission: { kind: "setUp", fault }, choices };
}

export function createSenderNeed(trigger: string, sender: Sender, turnedAway?: number): Need {
  const isUnverified = sender.standing === "unverified";
  const question = isUnverified
    ? `This mail says that it is from ${sender.id}, but that could be forged. Act on it?`
    : `${sender.id} is not allowed to ask for work. Act on this message?`;
  const overflow = `Too many strangers' messages are waiting for you, so further ones were ignored. They are listed among the evaluations: ${turnedAway} so far.`;
  const text = turnedAway ? `${question} ${overflow}` : question;
  const lastingChoices = isUnverified ? [] : [needChoice("always", "Always Allow"), needChoice("me", "This Is Me")];
  const choices = [needChoice("allow", "Allow Once"), ...lastingChoices, DENY];
  return { id: needId.routing(trigger), kind: "routing", trigger, sender, turnedAway, text, choices };
}

export const ESTIMATED_COST_NOTE = `The cost is an estimate, because the model's price or usage is unknown. With no price in superagent.model.prices, an unknown model counts as $${ASSUMED_PRICES.input} for a million input tokens and $${ASSUMED_PRICES.output} for output.`;

/** With no ticket, the need is about the day's budget. */
export function createBudgetNeed(exceeded: ExceededLimit, ticket?: string): Need {
  const { limit, estimated, machine } = exceeded;
  const scope = machine ? " for all repositories on this machine" : "";
  const problem = ticket
    ? `This ticket has used up its budget of ${limit}.`
    : `Today's budget of ${limit}${scope} is used up, so work waits until midnight.`;
  const subject = ticket ? { id: needId.budget(ticket), ticket } : { id: needId.dayBudget };
  const text = `${problem} Allow the same amount again?${estimated ? ` ${ESTIMATED_COST_NOTE}` : ""}`;
  return { kind: "budget", ...exceeded, choices: [needChoice("allow", "Go On")], ...subject, text };
}
