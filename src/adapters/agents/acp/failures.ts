import * as z from "zod";
import { getErrorMessage } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";
import type { AgentExit } from "./bridge-protocol";

const AUTH_REQUIRED_CODE = -32000;
const CANNOT_RUN_EXIT_CODES = [126, 127];
const MAX_QUOTED_CHARS = 400;

const ProtocolError = z.object({ code: z.number(), data: z.unknown().optional() });

export function describeFailure(agent: string, problem: string): string {
  return `The agent ${agent} ${problem} Its work so far is kept: resume the ticket, or retry it with another agent.`;
}

export function describeExit({ cause, exitCode, output }: AgentExit): string {
  const printed = output.trim() && ` It printed: ${quote(output.trim().slice(-MAX_QUOTED_CHARS))}`;
  if (cause === "flood") return "sent far more than any work needs, and was ended.";
  if (cause === "garbage") return `does not speak the Agent Client Protocol, and was ended.${printed}`;
  if (exitCode === undefined) return "was ended together with its sandbox.";
  if (CANNOT_RUN_EXIT_CODES.includes(exitCode))
    return `could not be started. Check that its program is on the PATH, and that the sandbox can read it (superagent.sandbox.readable).${printed}`;
  return `ended by itself, with exit code ${exitCode}.${printed}`;
}

export function describeRequestError(error: unknown): string {
  const { code, data } = ProtocolError.safeParse(error).data ?? {};
  const message = quote(`${getErrorMessage(error)} ${data ? JSON.stringify(data) : ""}`);
  return code === AUTH_REQUIRED_CODE
    ? `asks for a login: ${message} Agents work only with an API key here, and never with your own login.`
    : `answered with an error: ${message}`;
}

function quote(text: string): string {
  return `"${toOneLine(text, MAX_QUOTED_CHARS)}".`;
}
