import * as z from "zod";
import { getErrorCode } from "../../../lib/errors";
import { ModelError } from "../../../ports/model";
import { tryParseJson } from "../json";
import type { WireFormat } from "../wire-format";

/** The fields of google.rpc's ErrorInfo, RetryInfo and QuotaFailure that matter here. */
const Detail = z.object({
  reason: z.string().optional(),
  retryDelay: z.string().optional(),
  violations: z.array(z.object({ quotaId: z.string().optional() })).optional(),
});
const Body = z.object({
  error: z.object({ message: z.string(), status: z.string().optional(), details: z.array(Detail).optional() }),
});
const ErrorBody = z.union([Body, z.tuple([Body]).transform(([body]) => body)]);

/** A refusal, with the status and headers that other providers give for the same cause. */
class GeminiError extends Error {
  override readonly name = "GeminiError";

  constructor(
    message: string,
    readonly status: number,
    readonly headers: Headers,
  ) {
    super(message);
  }
}

export function isReplayRefusal(error: unknown): boolean {
  return error instanceof GeminiError && error.status === 400 && /thought[ _]?signature/i.test(error.message);
}

export function toGeminiError(body: string, response: { status: number; headers?: Headers }, baseUrl: string): Error {
  const { host } = new URL(baseUrl);
  const { message = body, status: code, details = [] } = tryParseJson(body, ErrorBody)?.error ?? {};
  if (code === "FAILED_PRECONDITION" && /location|country/i.test(message))
    return new ModelError(
      "setup",
      `${host} does not serve this account in your country. Check its billing and region.`,
    );
  // A daily quota also comes with a delay of some seconds, though it lasts until midnight.
  if (details.some(({ violations }) => violations?.some(({ quotaId }) => quotaId?.includes("PerDay")))) {
    const advice = "Raise it in Google AI Studio, choose another model, or try again after midnight Pacific time.";
    return new ModelError("setup", `The daily quota for this model at ${host} is used up. ${advice}`);
  }
  const headers = new Headers(response.headers);
  const retryDelay = details.find((detail) => detail.retryDelay)?.retryDelay;
  if (retryDelay) headers.set("retry-after", String(Number.parseFloat(retryDelay)));
  const status = toUsualStatus(response.status, message, details);
  return new GeminiError(`${response.status} ${message}`, status, headers);
}

/** Google answers a wrong key with 400, and an empty balance with either 402 or 429. */
function toUsualStatus(status: number, message: string, details: z.infer<typeof Detail>[]): number {
  if (details.some(({ reason }) => reason === "API_KEY_INVALID")) return 401;
  return /credits are depleted/i.test(message) ? 402 : status;
}

export const inspectGeminiError: WireFormat["inspectError"] = (error) => {
  const { status, headers }: Partial<GeminiError> = error instanceof GeminiError ? error : {};
  const isConnectionError = error instanceof TypeError && error.message === "fetch failed";
  return { status, headers, isConnectionError, isTimeout: getErrorCode(error) === "UND_ERR_CONNECT_TIMEOUT" };
};
