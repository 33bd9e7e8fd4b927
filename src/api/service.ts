import type { CallContext } from "../core/api-method";
import { parseOrThrow, UserError } from "../lib/errors";
import type { Journal } from "../store/journal";
import type { CallDeduplicator } from "./call-deduplicator";
import { type ApiClient, apiMethods, type MethodInput, type MethodName, type MethodOutput } from "./methods";

/** All that any handler needs. Inferring one parameter type from a union of functions gives the intersection. */
type HandlerContext = (typeof apiMethods)[MethodName]["handle"] extends (input: never, context: infer C) => unknown
  ? C
  : never;

export type ServiceDeps = Omit<HandlerContext, keyof CallContext> & {
  journal: Journal;
  deduplicator: CallDeduplicator;
  onChange: ApiClient["onChange"];
};

/** Answers one person's calls in the owner's process. Every input is checked here, wherever it came from. */
export function createService(deps: ServiceDeps, person: string): ApiClient {
  return {
    onChange: deps.onChange,
    async call<N extends MethodName>(name: N, input: MethodInput<N>): Promise<MethodOutput<N>> {
      if (!Object.hasOwn(apiMethods, name))
        throw new UserError(`The Superagent that hosts this repository has no "${name}". Update and restart it.`);
      const handle = apiMethods[name].handle as (input: unknown, context: HandlerContext) => Promise<unknown>;
      const answer = deps.deduplicator.runOnce(name, input, async (rawInput, call) => {
        const journal = deps.journal.withOrigin({ by: person, command: name, call });
        const context = { ...deps, journal, view: journal.view, person };
        return handle(parseOrThrow<unknown>(apiMethods[name].input, rawInput), context);
      });
      return answer as Promise<MethodOutput<N>>;
    },
  };
}
