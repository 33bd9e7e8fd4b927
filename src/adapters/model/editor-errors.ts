import { getErrorMessage } from "../../lib/errors";
import { ModelError } from "../../ports/model";
import { isContextOverflow } from "./errors";

const REFUSAL_CODES = ["NoPermissions", "NotFound"];
/** VS Code does not say how long a block or a rate limit lasts. */
const RATE_LIMIT_DELAY_MS = 60_000;

/** Copilot raises no error for a request that is too long. It drops the oldest messages, the instructions first. */
export function requireFitInWindow(inputTokens: number, windowTokens: number, model: string): void {
  if (windowTokens > 0 && inputTokens > windowTokens)
    throw new ModelError("overflow", `The request is too large for ${model}, which takes ${windowTokens} tokens.`);
}

/** Reads an error of one of VS Code's models. Copilot marks a used-up quota and a rate limit only by the error's name. */
export function toEditorModelError(error: unknown, model: string): ModelError {
  const message = `VS Code's model "${model}" did not answer: ${getErrorMessage(error)}`;
  const { name, code = "" }: Partial<Error> & { code?: string } = error instanceof Error ? error : {};
  if (name === "ChatQuotaExceeded" || REFUSAL_CODES.includes(code)) return new ModelError("setup", message);
  if (name === "ChatRateLimited" || code === "Blocked")
    return new ModelError("transient", message, RATE_LIMIT_DELAY_MS);
  return new ModelError(isContextOverflow(message) ? "overflow" : "transient", message);
}
