import type { CallContext } from "../core/api-method";
import { parseOrThrow, UserError } from "../lib/errors";
import type { Journal } from "../store/journal";
import type { CallDeduplicator } from "./call-deduplicator";
import { type ApiClient, apiMethods, type MethodInput, type MethodName, type MethodOutput } from "./methods";

/** A function that can stand for every handler takes the intersection of their contexts. */
type HandlerContext = (typeof apiMethods)[MethodName]["handle"] extends (input: never, context: infer C) => unknown
  ? C
  : never;

type ServiceDeps = Omit<HandlerContext, keyof CallContext> & {
  journal: Journal;
  repeats: CallDeduplicator;
  onChange: ApiClient["onChange"];
};

/** Answers one person's calls in the process that owns the store. Every input is checked here, wherever it came from. */
export function createService(deps: ServiceDeps, person: string): ApiClient {
  return {
    onChange: deps.onChange,
    async call<N extends MethodName>(name: N, input: MethodInput<N>): Promise<MethodOutput<N>> {
      if (!Object.hasOwn(apiMethods, name))
        throw new UserError(`The Superagent that hosts this repository has no "${name}". Update and restart it.`);
      const handle = apiMethods[name].handle as (input: unknown, context: HandlerContext) => Promise<unknown>;
      const answer = deps.repeats.runOnce(name, input, async (given, call) => {
        const journal = deps.journal.withOrigin({ by: person, command: name, call });
        return handle(parseOrThrow<unknown>(apiMethods[name].input, given), {
          ...deps,
          journal,
          view: journal.view,
          person,
        });
      });
      return answer as Promise<MethodOutput<N>>;
    },
  };
}
