import * as z from "zod";

/** An error that a person can mend. Its message names the cause and the next step, and is shown as it is. */
export class UserError extends Error {
  override readonly name = "Refusal";
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for an error, such as `ENOENT`, however deeply it is wrapped. */
export function getErrorCode(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return getErrorCode(error.cause) ?? ("code" in error && typeof error.code === "string" ? error.code : undefined);
}

/** For `.catch()` on a file operation, where a missing file is an ordinary answer. */
export function ignoreMissingFile(error: unknown): undefined {
  if (getErrorCode(error) !== "ENOENT") throw error;
  return undefined;
}

export function describeZodError(error: z.ZodError): string {
  return error.issues
    .map(({ path, code, message }) =>
      path.length === 0 || code === "custom" ? message : `${z.core.toDotPath(path)}: ${message}`,
    )
    .join("; ");
}

export function parseOrThrow<T>(schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new UserError(describeZodError(parsed.error));
  return parsed.data;
}
