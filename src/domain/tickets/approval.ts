import * as z from "zod";
import { SetUpFault } from "../verification/set-up-fault";

/** A permission is something that a Worker may do only once a person agrees. */
export const Permission = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("hosts"), hosts: z.array(z.string()) }),
  /** `why` explains the lack of a sandbox. With `retry`, the sandbox failed to start, and may start on another try. */
  z.object({
    kind: z.literal("command"),
    command: z.string(),
    why: z.string(),
    retry: z.boolean().optional(),
    /** The command starts this outside agent, which asks for nothing more. A yes holds for the whole ticket. */
    agent: z.string().optional(),
  }),
  z.object({ kind: z.literal("plan"), text: z.string() }),
  /** Allowing this runs the checks again. Denying it goes on without whatever the checks lack. */
  z.object({ kind: z.literal("setUp"), fault: SetUpFault }),
]);
export type Permission = z.infer<typeof Permission>;

/** An approval is permanent until it is revoked. It holds for the whole repository, unless it names a ticket. */
export const Approval = z.object({
  kind: z.enum(["host", "prefix", "commands", "sender", "self", "without"]),
  /**
   * By kind: a `host`; the `prefix` of commands; the ticket, or `*`, whose `commands` are all allowed; the account of
   * an allowed `sender` or of the user (`self`); or the service that the tests do `without`.
   */
  subject: z.string(),
  /** On a hub, a `self` account belongs to this person. */
  person: z.string().optional(),
});
export type Approval = z.infer<typeof Approval>;

export function approvalId({ kind, subject }: Approval): string {
  return `${kind}:${subject}`;
}

export function isAlreadyApproved(approvals: Approval[], ticket: string, permission: Permission): boolean {
  const has = (kind: Approval["kind"], subject: string | undefined): boolean =>
    approvals.some((approval) => approval.kind === kind && approval.subject === subject);
  if (permission.kind === "plan" || permission.kind === "setUp") return false;
  if (permission.kind === "hosts") return permission.hosts.every((host) => has("host", host));
  const hasPrefix = !permission.agent && has("prefix", getCommandPrefix(permission.command));
  return has("commands", "*") || has("commands", ticket) || hasPrefix;
}

/** Returns the program and its first argument, or undefined if the command could run another or redirect to a file. */
export function getCommandPrefix(command: string): string | undefined {
  const line = command.trim().replace(/ 2>&1$/, "");
  if (/[;&|<>$`(){}\\\n\r]/.test(line)) return undefined;
  return /^[\w./-]+( [\w./:=@-]+(?= |$)|$)/.exec(line)?.[0];
}

/** A person's "Try Again" answer to a need is recorded under this id. */
export function retryDecisionId(need: string): string {
  return `${need}:retry`;
}
