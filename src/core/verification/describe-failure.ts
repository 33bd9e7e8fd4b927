import { formatCount, truncate } from "../../lib/text";
import type { RunComparison } from "./compare-runs";

const MAX_LISTED_TESTS = 15;
const MAX_FAILURE_LENGTH = 800;

/** Tells the author, which is a model, what their change has broken in a command. Returns undefined if nothing. */
export function describeCheckFailure(
  role: string,
  failure: Pick<RunComparison, "result" | "errors" | "broken"> & Partial<Pick<RunComparison, "base" | "redBefore">>,
): string | undefined {
  const { result, base, errors, broken, redBefore = [] } = failure;
  if (errors.length + broken.length === 0) return undefined;
  const run = result.setUp?.exitCode ? { role: "set-up", ...result.setUp } : { role, ...result };
  const output = `The ${run.role} command \`${run.command}\` exited with ${run.exitCode}:\n${run.text}`;
  if (broken.length === 0) return output;
  const baseStatuses = new Map(base?.outcomes?.map(({ name, status }) => [name, status]));
  const notesByBaseStatus = {
    passed: " (it passed before your change)",
    failed: " (it failed before too, but the ticket is about it or touches it)",
    skipped: "",
  };
  const lines = broken.slice(0, MAX_LISTED_TESTS).map(({ name, message = "" }) => {
    const heading = `- ${name}${notesByBaseStatus[baseStatuses.get(name) ?? "skipped"]}`;
    return `${heading}\n${truncate(message.trim(), MAX_FAILURE_LENGTH).replace(/^/gm, "  ")}`.trimEnd();
  });
  return [
    `The ${role} command \`${result.command}\` has ${formatCount(broken.length, "failing test")} for you to mend:`,
    ...lines,
    ...(redBefore.length > 0
      ? [`Leave the ${formatCount(redBefore.length, "other failing test")} alone, which failed before too.`]
      : []),
    ...(errors.length > 0 || broken.some(({ message }) => !message) ? [output] : []),
  ].join("\n");
}
