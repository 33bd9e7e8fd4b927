import * as z from "zod";
import { channelApi } from "../core/channels/api";
import { knowledgeApi } from "../core/knowledge/api";
import { mergingApi } from "../core/merging/api";
import { mergeQueueApi } from "../core/merging/queue-api";
import { readingApi } from "../core/merging/reading-api";
import { landingRuleApi } from "../core/merging/rules/api";
import { pullRequestApi } from "../core/pull-requests/api";
import { replyApi } from "../core/replies/api";
import { routerApi } from "../core/router/api";
import { teamApi } from "../core/team/api";
import { ticketApi } from "../core/tickets/api";
import { needsApi } from "../core/tickets/needs-api";
import { watchdogApi } from "../core/watchdog/api";
import type { Unsubscribe } from "../lib/listeners";
import { crossFeatureApi } from "./cross-feature";

/** Every command and query. Windows, the board and the command line all go through these. */
export const apiMethods = {
  ...routerApi,
  ...ticketApi,
  ...needsApi,
  ...replyApi,
  ...channelApi,
  ...mergingApi,
  ...mergeQueueApi,
  ...readingApi,
  ...landingRuleApi,
  ...pullRequestApi,
  ...knowledgeApi,
  ...watchdogApi,
  ...teamApi,
  ...crossFeatureApi,
};

export type MethodName = keyof typeof apiMethods;
export type MethodInput<N extends MethodName> = z.input<(typeof apiMethods)[N]["input"]>;
export type MethodOutput<N extends MethodName> = z.output<(typeof apiMethods)[N]["output"]>;

/** Tells a client to ask again for what it shows. With `session`, only that ticket's sessions have changed. */
export const ChangeNotice = z.object({ session: z.string().optional() });
export type ChangeNotice = z.infer<typeof ChangeNotice>;

export interface ApiClient {
  call<N extends MethodName>(name: N, input: MethodInput<N>): Promise<MethodOutput<N>>;
  onChange(listener: (change: ChangeNotice) => void): Unsubscribe;
}
