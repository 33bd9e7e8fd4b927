import * as z from "zod";
import { Sender } from "../messages/trigger";
import { describeSetUpFault, type SetUpFault } from "../verification/set-up-fault";
import { getCommandPrefix, Permission } from "./approval";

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

export function createApprovalNeed(id: string, ticket: string, permission: Permission): Need {
  const need = { id, kind: "approval", ticket, permission } as const;
  const deny = { id: "deny", label: "Deny" } as const;
  if (permission.kind === "setUp") return { ...createSetUpNeed(permission.fault), id, ticket };
  if (permission.kind === "plan")
    return { ...need, text: permission.text, choices: [{ id: "allow", label: "Approve Plan" }, deny] };
  if (permission.kind === "hosts") {
    const text = `Let this repository's Workers reach ${permission.hosts.join(" and ")}?`;
    return { ...need, text, choices: [{ id: "allow", label: "Allow" }, deny] };
  }
  const prefix = getCommandPrefix(permission.command);
  return {
    ...need,
    text: `Run this command with no sandbox? ${permission.why}`,
    command: permission.command.replace(/[^\P{C}\n\t]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`),
    choices: [
      ...(permission.retry ? [{ id: "retry", label: "Try Again" } as const] : []),
      { id: "allow", label: "Run Once" },
      ...(prefix ? [{ id: "prefix", label: `Always Allow "${prefix}"` } as const] : []),
      { id: "ticket", label: "Allow All for This Ticket" },
      { id: "always", label: "Always Allow All" },
      deny,
    ],
  };
}

/** A repository has one set-up need, however many tickets wait for it. */
export function createSetUpNeed(fault: SetUpFault): Need {
  return {
    id: needId.setUp,
    kind: "setUp",
    text: describeSetUpFault(fault),
    permission: { kind: "setUp", fault },
    choices: [
      { id: "allow", label: fault.hosts.length > 0 ? "Allow" : "Try Again" },
      { id: "deny", label: "Go On Without" },
    ],
  };
}

export function createSenderNeed(trigger: string, sender: Sender, turnedAway?: number): Need {
  const need = { id: needId.routing(trigger), kind: "routing", trigger, sender, turnedAway } as const;
  const more = turnedAway
    ? ` Too many strangers wait for you, so further ones were ignored. Their messages are among the evaluations: ${turnedAway} so far.`
    : "";
  const [once, deny] = [
    { id: "allow", label: "Allow Once" },
    { id: "deny", label: "Deny" },
  ] as const;
  return sender.standing === "unverified"
    ? {
        ...need,
        text: `This mail says that it is from ${sender.id}, but that could be forged. Act on it?${more}`,
        choices: [once, deny],
      }
    : {
        ...need,
        text: `${sender.id} is not allowed to ask for work. Act on this message?${more}`,
        choices: [once, { id: "always", label: "Always Allow" }, { id: "me", label: "This Is Me" }, deny],
      };
}

/** With no ticket, the need is about the day's budget. */
export function createBudgetNeed(limit: string, ticket?: string): Need {
  const need = { kind: "budget", limit, choices: [{ id: "allow", label: "Go On" }] } satisfies Partial<Need>;
  return ticket
    ? {
        ...need,
        id: needId.budget(ticket),
        ticket,
        text: `This ticket has used its budget of ${limit}. Go on for as much again?`,
      }
    : {
        ...need,
        id: needId.dayBudget,
        text: `Today's budget of ${limit} is used up, so work waits until midnight. Go on for as much again?`,
      };
}
