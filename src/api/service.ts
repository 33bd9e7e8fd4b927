import type { CallContext } from "../core/api-method";
import { parseOrRefuse, Refusal } from "../domain/refusal";
import type { Journal } from "../store/journal";
import type { Repeats } from "./repeats";
import { api, type Client, type Input, type Name, type Output } from "./table";

/** A function that can stand for every handler takes the intersection of their contexts. */
type HandlerContext = (typeof api)[Name]["handle"] extends (input: never, context: infer C) => unknown ? C : never;

type ServiceDeps = Omit<HandlerContext, keyof CallContext> & {
  journal: Journal;
  repeats: Repeats;
  onChange: Client["onChange"];
};

/** Answers one person's calls in the process that owns the store. Every input is checked here, wherever it came from. */
export function createService(deps: ServiceDeps, person: string): Client {
  return {
    onChange: deps.onChange,
    async call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>> {
      if (!Object.hasOwn(api, name))
        throw new Refusal(`The Superagent that hosts this repository has no "${name}". Update and restart it.`);
      const handle = api[name].handle as (input: unknown, context: HandlerContext) => Promise<unknown>;
      const answer = deps.repeats.answer(name, input, async (given, call) => {
        const journal = deps.journal.from({ by: person, command: name, call });
        return handle(parseOrRefuse<unknown>(api[name].input, given), { ...deps, journal, view: journal.view, person });
      });
      return answer as Promise<Output<N>>;
    },
  };
}
