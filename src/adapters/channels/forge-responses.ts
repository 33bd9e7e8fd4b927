// What the API responses of GitHub and GitLab have in common.
import * as z from "zod";
import { toOneLine } from "../../lib/text";
import { ChannelError } from "../../ports/channel";
import { httpStatusError } from "./errors";

export const ForgeTimestamp = z.string().refine((text) => !Number.isNaN(Date.parse(text)));
export const ForgeEntity = z.object({ id: z.number() });

const FINAL_STATUSES = [400, 403, 404, 405, 409, 410, 422];
const ADVICE_BY_STATUS: Partial<Record<number, string>> = {
  401: "Connect it again with a valid token.",
  403: "Check that the token has permission to do this.",
  404: "Check the name, and that the token has permission to see it.",
};

const ErrorText = z.union([z.string(), z.array(z.string())]);
const FieldError = z.object({ message: z.string(), field: z.string(), code: z.string() }).partial();
const ErrorBody = z.object({
  // GitLab lists what is wrong under the name of each field.
  message: z.union([ErrorText, z.record(z.string(), ErrorText)]).optional(),
  error: z.string().optional(),
  error_description: z.string().optional(),
  errors: z.array(z.union([z.string(), FieldError])).catch([]),
});

/** Puts a forge's error response into words. `body` is the parsed JSON, or the text if it was not JSON. */
export function forgeResponseError(service: string, status: number, body: unknown): ChannelError {
  const { message, error, error_description, errors = [] } = ErrorBody.safeParse(body).data ?? {};
  const summary = message ?? error_description ?? error;
  if (summary === undefined) return httpStatusError(service, status);
  const reasons = [
    ...(typeof summary === "string" || Array.isArray(summary)
      ? [summary].flat()
      : Object.entries(summary).map(([field, text]) => `${field} ${[text].flat().join(", ")}`)),
    ...errors.map((item) => (typeof item === "string" ? item : (item.message ?? `${item.field} is ${item.code}`))),
  ];
  const sentence = toOneLine(reasons.join("; ").replace(`${status} `, ""), 300).replace(/\.?$/, ".");
  const explanation = `${service} answered ${status}: ${sentence} ${ADVICE_BY_STATUS[status] ?? ""}`.trim();
  return new ChannelError(explanation, { final: FINAL_STATUSES.includes(status) });
}

/** A job's log comes from a storage service, whose errors, as for an expired log, are not in the forge's format. */
export function expiredLogError(service: string, status: number): ChannelError | undefined {
  if (![403, 404, 410].includes(status)) return undefined;
  return new ChannelError(`${service} no longer has that log.`, { final: true });
}

/** The error for a reply to a thread of a repository that the settings no longer name. */
export function disconnectedPlaceError(noun: "repository" | "project"): ChannelError {
  return new ChannelError(`That ${noun} is no longer connected.`, { final: true });
}
