import type * as z from "zod";

/** Returns undefined if the text is not JSON, or not of the schema's shape. */
export function tryParseJson<T>(json: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}
