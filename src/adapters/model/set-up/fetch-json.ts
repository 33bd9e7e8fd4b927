import type * as z from "zod";
import { getErrorCode, getErrorMessage } from "../../../lib/errors";
import { tryParseJson } from "../json";

/** Rejects with a short reason that never quotes the response, since some servers quote the key that they reject. */
export async function fetchJson<T>(url: string, schema: z.ZodType<T>, init: RequestInit): Promise<T> {
  // A redirect could take a key to another origin.
  const response = await fetch(url, { ...init, redirect: "manual" }).catch((cause: unknown) => {
    throw new Error(getErrorCode(cause) ?? getErrorMessage(cause), { cause });
  });
  const value = tryParseJson(await response.text(), schema);
  if (!response.ok) throw new Error(`${response.status} ${response.statusText}`.trim());
  if (value === undefined) throw new Error("unexpected answer");
  return value;
}
