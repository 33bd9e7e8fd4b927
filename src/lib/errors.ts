import * as z from "zod";

/** A person can fix this error. Its message names the cause and the next step, and is shown unchanged. */
export class UserError extends Error {
  override readonly name = "UserError";
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Returns the system's code for an error, such as `ENOENT`, however deeply the error is wrapped. */
export function getErrorCode(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return getErrorCode(error.cause) ?? ("code" in error && typeof error.code === "string" ? error.code : undefined);
}

/** Pass this to `.catch()` on a file operation, to get undefined for a missing file. */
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
