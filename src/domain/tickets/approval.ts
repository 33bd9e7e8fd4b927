import * as z from "zod";
import { SetUpFault } from "../verification/set-up-fault";

/** What a Worker may do only once a person agrees. */
export const Permission = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("hosts"), hosts: z.array(z.string()) }),
  /** `why` there is no sandbox to run it in. With `retry`, the sandbox failed to start, and may yet. */
  z.object({ kind: z.literal("command"), command: z.string(), why: z.string(), retry: z.boolean().optional() }),
  z.object({ kind: z.literal("plan"), text: z.string() }),
  /** A yes tries the checks again, and a no goes on without what they lack. */
  z.object({ kind: z.literal("setUp"), fault: SetUpFault }),
]);
export type Permission = z.infer<typeof Permission>;

/** What a person has allowed for good. It holds for the whole repository, unless it names a ticket. */
export const Approval = z.object({
  kind: z.enum(["host", "prefix", "commands", "sender", "self", "without"]),
  /**
   * The host, the commands' first words, for `commands` the ticket or `*`, an allowed or the user's own account, or for
   * `without` the service that the tests do without.
   */
  subject: z.string(),
  /** On a hub, whose own account it is. */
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
  return has("commands", "*") || has("commands", ticket) || has("prefix", getCommandPrefix(permission.command));
}

/** A program and its first argument. A command that could run a second one, or redirect to a file, has none. */
export function getCommandPrefix(command: string): string | undefined {
  const plain = command.trim().replace(/ 2>&1$/, "");
  if (/[;&|<>$`(){}\\\n\r]/.test(plain)) return undefined;
  return /^[\w./-]+( [\w./:=@-]+(?= |$)|$)/.exec(plain)?.[0];
}

/** The id under which it is recorded that a person has answered a need with Try Again. */
export function retryDecisionId(need: string): string {
  return `${need}:retry`;
}
