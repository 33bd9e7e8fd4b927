import { readFile } from "node:fs/promises";
import type { Spend } from "../../domain/sessions/spend";
import { getErrorMessage, UserError } from "../../lib/errors";
import { formatCost } from "../../lib/format";
import { formatCount } from "../../lib/text";

export async function readCaseFile(path: string): Promise<string> {
  const text = await readFile(path)
    .then((bytes) => new TextDecoder("utf-8", { fatal: true }).decode(bytes))
    .catch((error: unknown) => {
      throw new UserError(`${path} cannot be read as UTF-8 text (${getErrorMessage(error)}).`);
    });
  if (text.trim() === "") throw new UserError(`${path} is empty.`);
  return text;
}

export function formatEvalCost(spend: Spend): string {
  const tokens = formatCount(spend.inputTokens + spend.outputTokens, "token");
  return `Cost: ${formatCount(spend.calls, "call")}, ${tokens}, ${formatCost(spend)}`;
}
