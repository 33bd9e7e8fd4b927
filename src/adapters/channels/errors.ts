import type * as z from "zod";
import { getErrorCode, getErrorMessage } from "../../lib/errors";
import { describeProxyRefusal, getProxyAdvice } from "../../lib/proxy";
import { ChannelError } from "../../ports/channel";

const DEFAULT_RETRY_AFTER_MS = 60_000;

/** This error is never final, since a sign-in page or a gateway may answer in the service's place only for a while. */
export function unexpectedResponseError(service: string, status = 200): ChannelError {
  const response = status < 300 ? "something unexpected, such as a web page," : `the status ${status}`;
  return new ChannelError(
    `The address of ${service} answered with ${response} instead of a response from ${service}'s API. Check the address, and any proxy or sign-in page in front of it.`,
  );
}

/** Explains an error status that came without an error in the format of the service's API. */
export function httpStatusError(service: string, status: number): ChannelError {
  if (status < 500) return unexpectedResponseError(service, status);
  return new ChannelError(`${service} answered ${status}, so it is down or overloaded for now.`);
}

export function rateLimitedError(service: string, retryAfterSeconds?: unknown): ChannelError {
  const retryAfterMs = Number(retryAfterSeconds) > 0 ? Number(retryAfterSeconds) * 1000 : DEFAULT_RETRY_AFTER_MS;
  const message = `${service} has asked Superagent to slow down. Superagent will continue after a pause.`;
  return new ChannelError(message, { retryAfterMs });
}

/** Explains a request to `url` that got no usable response, and names the proxy if the request went through one. */
export function serviceUnreachableError(service: string, error: unknown, url: string): ChannelError {
  if (error instanceof SyntaxError) return unexpectedResponseError(service);
  const isTimeout = error instanceof Error && /Timeout|Abort/.test(error.name);
  const cause = isTimeout ? "timed out" : (describeProxyRefusal(error) ?? getErrorCode(error));
  const advice = getProxyAdvice(url) ?? "Check the network and its address.";
  return new ChannelError(`${service} cannot be reached${cause ? ` (${cause})` : ""}. ${advice}`);
}

export function parseServiceResponse<T>(service: string, schema: z.ZodType<T>, response: unknown): T {
  const parsed = schema.safeParse(response);
  if (!parsed.success) throw unexpectedResponseError(service);
  return parsed.data;
}

/** A `.catch()` handler for reading something that may be deleted or forbidden, and must not hold up other reads. */
export function ignoreFinalError(error: unknown): undefined {
  if (error instanceof ChannelError && error.outlook.final) return undefined;
  throw error;
}

/** Makes a `.catch()` handler that reads a closed chat as empty. Only a chat that the settings name gets a warning. */
export function skipClosedChat(chat: string, directChats: string[], warn: (problem: string) => void) {
  return (error: unknown): [] => {
    ignoreFinalError(error);
    if (!directChats.includes(chat)) warn(`${chat}: ${getErrorMessage(error)}`);
    return [];
  };
}
