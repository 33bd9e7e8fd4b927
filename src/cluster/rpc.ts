import type * as z from "zod";
import { parseOrThrow, UserError } from "../lib/errors";
import type { RpcPeer } from "../lib/rpc/peer";

type RpcMethodTable = Record<string, { input: z.ZodType<object>; output: z.ZodType }>;

export type RpcCaller<T extends RpcMethodTable> = <N extends keyof T & string>(
  name: N,
  input: z.input<T[N]["input"]>,
) => Promise<z.output<T[N]["output"]>>;

export type RpcHandlers<T extends RpcMethodTable> = {
  [N in keyof T]: (input: z.output<T[N]["input"]>) => z.input<T[N]["output"]> | Promise<z.input<T[N]["output"]>>;
};

/** The caller validates each output, and `serveRpcMethods` validates each input, so neither end trusts the other. */
export function createRpcCaller<T extends RpcMethodTable>(methods: T, peer: Pick<RpcPeer, "request">): RpcCaller<T> {
  return async (name, input) =>
    methods[name]?.output.parse((await peer.request(name, input as object)) ?? undefined) as never;
}

export function serveRpcMethods<T extends RpcMethodTable>(methods: T, peer: RpcPeer, handlers: RpcHandlers<T>): void {
  peer.onRequest(async (name, input) => {
    const method = Object.hasOwn(methods, name) ? methods[name] : undefined;
    if (!method) throw new UserError(`This version of Superagent has no "${name}". Update it.`);
    return await handlers[name]?.(parseOrThrow(method.input, input) as never);
  });
}
