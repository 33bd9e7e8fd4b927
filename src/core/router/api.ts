import * as z from "zod";
import { requireSpecialist } from "../../domain/knowledge/specialist";
import { Uploads } from "../../domain/messages/attachment";
import { Evaluation } from "../../domain/messages/evaluation";
import { RoutingCase, RoutingContext } from "../../domain/messages/routing-case";
import {
  LOCAL_USER,
  LocalChannel,
  ManualRouting,
  MessageText,
  RoutingDirective,
  TicketOptions,
  Trigger,
} from "../../domain/messages/trigger";
import type { AgentOptions } from "../../domain/tickets/agent-choice";
import { Base } from "../../domain/tickets/worktree";
import { maskSecrets } from "../../lib/redaction";
import { toOneLine } from "../../lib/text";
import type { BlobStore } from "../../ports/blob-store";
import type { WorktreeHost } from "../../ports/worktree-host";
import { methodBuilders, NoInput, PageInput, pageOf } from "../api-method";
import { checkRequestedAgent } from "./intake/agent-check";
import { storeAttachments } from "./intake/attachments";
import { receiveLocalMessage } from "./intake/local-message";
import { buildPastCase, currentRoutingContext, listOverruledTriggers } from "./replay/past-cases";
import { placeTrigger, setRoutingPaused } from "./route-by-person";

const MAX_ROUTING_CASES = 100;

interface RouterApiDeps {
  attachments: BlobStore;
  device: WorktreeHost;
  secrets: () => string[];
  agentOptions: () => AgentOptions;
  defaultAgent: () => string;
}

const { method, voidMethod } = methodBuilders<RouterApiDeps>();
const MessageKey = z.string().min(1).max(200);

export const routerApi = {
  /** Stores a message from the editor or the command line as a trigger. */
  send: method({
    input: z.object({
      channel: LocalChannel,
      key: MessageKey,
      text: MessageText,
      thread: MessageKey.optional(),
      directive: RoutingDirective.optional(),
      base: Base.optional(),
      uploads: Uploads.optional(),
      ...TicketOptions.shape,
    }),
    output: Trigger,
    async handle({ uploads = [], specialist: name, ...message }, context) {
      const { journal, view, person, device, secrets, attachments: blobs } = context;
      const role = name === undefined ? undefined : requireSpecialist(await device.readSpecialists(), name);
      checkRequestedAgent(view, message, role, context);
      const specialist = role?.name;
      const attachments = uploads.length > 0 ? await storeAttachments(blobs, uploads, secrets()) : undefined;
      const text = maskSecrets(message.text, secrets());
      // People on one hub choose their keys without knowing each other's.
      const key = person === LOCAL_USER ? message.key : `${person} ${message.key}`;
      const received = { ...message, key, text, specialist, attachments, place: message.channel, from: person };
      return journal.commit((transaction) => receiveLocalMessage(transaction, received));
    },
  }),
  /** Decides a trigger by hand. With an `evaluation`, the trigger's other decisions stand. */
  place: voidMethod({
    input: z.object({ trigger: z.string(), placement: ManualRouting, evaluation: z.int().optional() }),
    handle: ({ trigger, placement, evaluation }, { journal }) =>
      journal.commit((transaction) => placeTrigger(transaction, trigger, placement, evaluation)),
  }),
  pause: voidMethod({
    input: z.object({ paused: z.boolean() }),
    handle: ({ paused }, { journal }) => journal.commit((transaction) => setRoutingPaused(transaction, paused)),
  }),
  triggers: method({
    input: PageInput,
    output: pageOf(Trigger.extend({ decisions: z.array(Evaluation).optional() })),
    handle(paging, { view }) {
      const page = view.triggers.page(paging);
      return { ...page, rows: page.rows.map((row) => ({ ...row, decisions: view.evaluations.current(row.id) })) };
    },
  }),
  evaluations: method({
    input: PageInput,
    output: pageOf(Evaluation.extend({ excerpt: z.string() })),
    handle(paging, { view }) {
      const page = view.evaluations.page(paging);
      const rows = page.rows.map((row) => ({ ...row, excerpt: toOneLine(view.triggers.get(row.trigger).text, 160) }));
      return { ...page, rows };
    },
  }),
  /** Returns the triggers on which a person has overruled the model, as test cases. */
  routingCases: method({
    input: NoInput,
    output: z.object({ cases: z.array(RoutingCase), setting: RoutingContext }),
    handle: async (_, { view, device }) => ({
      setting: currentRoutingContext(view, (await device.readSpecialists()).specialists),
      cases: listOverruledTriggers(view, MAX_ROUTING_CASES).flatMap((trigger) => buildPastCase(view, trigger) ?? []),
    }),
  }),
  /** Returns an attached file in base64. */
  attachment: method({
    input: z.object({ id: z.hex().length(64) }),
    output: z.string(),
    handle: async ({ id }, { attachments }) => (await attachments.get(id)).toString("base64"),
  }),
};
