import * as z from "zod";
import { channelApi } from "../core/channels/api";
import { knowledgeApi } from "../core/knowledge/api";
import { mergingApi } from "../core/landing/api";
import { pullRequestApi } from "../core/landing/pull-api";
import { replyApi } from "../core/replies/api";
import { routerApi } from "../core/router/api";
import { teamApi } from "../core/team/api";
import { ticketApi } from "../core/tickets/api";
import { needsApi } from "../core/tickets/needs-api";
import { watchdogApi } from "../core/watchdog/api";
import type { Unsubscribe } from "../domain/listeners";
import { crossFeatureApi } from "./cross-feature";

/** Every command and query. Windows, the board and the command line all go through these. */
export const api = {
  ...routerApi,
  ...ticketApi,
  ...needsApi,
  ...replyApi,
  ...channelApi,
  ...mergingApi,
  ...pullRequestApi,
  ...knowledgeApi,
  ...watchdogApi,
  ...teamApi,
  ...crossFeatureApi,
};

export type Name = keyof typeof api;
export type Input<N extends Name> = z.input<(typeof api)[N]["input"]>;
export type Output<N extends Name> = z.output<(typeof api)[N]["output"]>;

/** Tells a client to ask again for what it shows. With `session`, only that ticket's sessions have changed. */
export const Change = z.object({ session: z.string().optional() });
export type Change = z.infer<typeof Change>;

export interface Client {
  call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>>;
  onChange(listener: (change: Change) => void): Unsubscribe;
}
