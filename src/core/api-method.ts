import * as z from "zod";
import type { Journal } from "../store/journal";

const MAX_PAGE_SIZE = 500;

export const NoInput = z.object({});
/** `ticket` is an id, or any start of an id that is unique. */
export const TicketInput = z.object({ ticket: z.string() });
export const PageSize = z.int().min(1).max(MAX_PAGE_SIZE).default(MAX_PAGE_SIZE);
/** With `since`, a page has only the rows that have changed after that revision. */
export const PageInput = z.object({ before: z.int().optional(), since: z.int().optional(), limit: PageSize });

export function pageOf<T extends z.ZodType>(
  row: T,
): z.ZodObject<{ rows: z.ZodArray<T>; older: z.ZodNullable<z.ZodNumber>; revision: z.ZodNumber }> {
  return z.object({ rows: z.array(row), older: z.number().nullable(), revision: z.number() });
}

/** What every handler gets, besides its feature's own dependencies. */
export interface CallContext {
  /** Each record that is committed through this journal names the call and its caller. */
  journal: Journal;
  view: Journal["view"];
  person: string;
}

/** One command or query of the API. Its key in a feature's api.ts is its released name. */
interface ApiMethod<I extends z.ZodType, O extends z.ZodType, Deps> {
  input: I;
  output: O;
  handle: (input: z.output<I>, context: CallContext & Deps) => z.output<O> | Promise<z.output<O>>;
}

interface MethodBuilders<Deps> {
  method: <I extends z.ZodType, O extends z.ZodType>(definition: ApiMethod<I, O, Deps>) => ApiMethod<I, O, Deps>;
  /** Defines a method that answers with null once its handler has finished. */
  voidMethod: <I extends z.ZodType>(
    definition: Omit<ApiMethod<I, z.ZodUnknown, Deps>, "output">,
  ) => ApiMethod<I, z.ZodNull, Deps>;
}

/** Returns the functions that define a feature's methods, so that each handler is typed by its schemas. */
export function methodBuilders<Deps = object>(): MethodBuilders<Deps> {
  return {
    method: (definition) => definition,
    voidMethod: ({ input, handle }) => ({
      input,
      output: z.null(),
      async handle(given, context): Promise<null> {
        await handle(given, context);
        return null;
      },
    }),
  };
}
