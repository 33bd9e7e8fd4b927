import * as z from "zod";
import { toOneLine } from "../../lib/text";
import { ChannelError } from "../../ports/channel";

/** A time as the forges write it. */
export const ForgeTimestamp = z.string().refine((text) => !Number.isNaN(Date.parse(text)));

/** A sign-in page or a gateway may stand in for the service only for a while, so this is never final. */
export function unexpectedResponseError(service: string, status?: number): ChannelError {
  const answer = status === undefined || status < 300 ? "something else, such as a web page," : `the status ${status}`;
  return new ChannelError(
    `The address of ${service} answered with ${answer} and not as ${service}'s API does. Check the address, and any proxy or sign-in page in front of it.`,
  );
}

export function serviceUnavailableError(service: string, status: number): ChannelError {
  return new ChannelError(`${service} answered ${status}, so it is down or overloaded for now.`);
}

export function parseServiceResponse<T>(service: string, schema: z.ZodType<T>, answer: unknown): T {
  const parsed = schema.safeParse(answer);
  if (!parsed.success) throw unexpectedResponseError(service);
  return parsed.data;
}

const ForgeErrorText = z.union([z.string(), z.array(z.string())]);
const ForgeErrorBody = z.object({
  // GitLab lists what is wrong under the name of each field.
  message: z.union([ForgeErrorText, z.record(z.string(), ForgeErrorText)]).optional(),
  error: z.string().optional(),
  error_description: z.string().optional(),
  errors: z
    .array(z.union([z.string(), z.object({ message: z.string(), field: z.string(), code: z.string() }).partial()]))
    .catch([]),
});

/** A forge's refusal in words. `body` is its parsed JSON, or else its text. */
export function forgeResponseError(service: string, status: number, body: unknown): ChannelError {
  const { message, error, error_description, errors = [] } = ForgeErrorBody.safeParse(body).data ?? {};
  const main = message ?? error_description ?? error;
  if (main === undefined)
    return status >= 500 ? serviceUnavailableError(service, status) : unexpectedResponseError(service, status);
  const said = [
    ...(typeof main === "string" || Array.isArray(main)
      ? [main].flat()
      : Object.entries(main).map(([field, words]) => `${field} ${[words].flat().join(", ")}`)),
    ...errors.map((one) => (typeof one === "string" ? one : (one.message ?? `${one.field} is ${one.code}`))),
  ];
  const words = toOneLine(said.join("; ").replace(`${status} `, ""), 300).replace(/\.?$/, ".");
  const advice = ADVICE_BY_STATUS[status] ?? "";
  return new ChannelError(`${service} answered ${status}: ${words} ${advice}`.trim(), {
    final: [400, 403, 404, 405, 409, 410, 422].includes(status),
  });
}

const ADVICE_BY_STATUS: Partial<Record<number, string>> = {
  401: "Connect it again with a valid token.",
  403: "Check that the token may do this.",
  404: "Check the name, and that the token may see it.",
};

/** The storage that has a job's log refuses in its own words, as when the log has expired. */
export function expiredLogError(service: string, status: number): ChannelError | undefined {
  return [403, 404, 410].includes(status)
    ? new ChannelError(`${service} no longer has that log.`, { final: true })
    : undefined;
}
