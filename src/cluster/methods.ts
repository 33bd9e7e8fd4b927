import type * as z from "zod";
import type { Peer } from "../api/peer";
import { parseOrRefuse, Refusal } from "../domain/refusal";

export type Methods = Record<string, { input: z.ZodType<object>; output: z.ZodType }>;

export type Asker<T extends Methods> = <N extends keyof T & string>(
  name: N,
  input: z.input<T[N]["input"]>,
) => Promise<z.output<T[N]["output"]>>;

export type Answers<T extends Methods> = {
  [N in keyof T]: (input: z.output<T[N]["input"]>) => z.input<T[N]["output"]> | Promise<z.input<T[N]["output"]>>;
};

/** Both what is asked and what is answered are checked by the end that receives it. */
export function asker<T extends Methods>(methods: T, peer: Pick<Peer, "ask">): Asker<T> {
  return async (name, input) =>
    methods[name]?.output.parse((await peer.ask(name, input as object)) ?? undefined) as never;
}

export function answer<T extends Methods>(methods: T, peer: Peer, answers: Answers<T>): void {
  peer.answer(async (name, input) => {
    const method = Object.hasOwn(methods, name) ? methods[name] : undefined;
    if (!method) throw new Refusal(`This version of Superagent has no "${name}". Update it.`);
    return await answers[name]?.(parseOrRefuse(method.input, input) as never);
  });
}
