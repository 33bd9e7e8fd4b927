import * as z from "zod";
import { type Blobs, Uploads } from "../../domain/attachment";
import type { Holder } from "../../domain/device";
import { Evaluation } from "../../domain/evaluation";
import { RoutingCase, Setting } from "../../domain/routing-case";
import { mask } from "../../domain/secrets";
import { specialistNamed } from "../../domain/specialist";
import { oneLine } from "../../domain/text";
import { Directive, LocalChannel, MessageText, Placement, Trigger, USER, Wishes } from "../../domain/trigger";
import { Base } from "../../domain/worktree";
import { methodBuilders, NoInput, PageInput, pageOf } from "../api-method";
import { keepAttachments } from "./attachments";
import { place, setPaused } from "./commands";
import { receive } from "./intake";
import { overruled, pastCase, presentSetting } from "./past-cases";

const MAX_ROUTING_CASES = 100;

export interface RouterApiDeps {
  attachments: Blobs;
  device: Holder;
  secrets: () => string[];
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
      directive: Directive.optional(),
      base: Base.optional(),
      uploads: Uploads.optional(),
      ...Wishes.shape,
    }),
    output: Trigger,
    async handle({ uploads = [], ...message }, { journal, person, device, secrets, attachments: blobs }) {
      const specialist =
        message.specialist === undefined ? undefined : specialistNamed(await device.roster(), message.specialist).name;
      const attachments = uploads.length > 0 ? await keepAttachments(blobs, uploads, secrets()) : undefined;
      const text = mask(message.text, secrets());
      // People on one hub choose their keys without knowing each other's.
      const key = person === USER ? message.key : `${person} ${message.key}`;
      return journal.commit((transaction) =>
        receive(transaction, { ...message, key, text, specialist, attachments, place: message.channel, from: person }),
      );
    },
  }),
  /** Decides a trigger by hand. With an `evaluation`, the trigger's other decisions stand. */
  place: voidMethod({
    input: z.object({ trigger: z.string(), placement: Placement, evaluation: z.int().optional() }),
    handle: ({ trigger, placement, evaluation }, { journal }) =>
      journal.commit((transaction) => place(transaction, trigger, placement, evaluation)),
  }),
  pause: voidMethod({
    input: z.object({ paused: z.boolean() }),
    handle: ({ paused }, { journal }) => journal.commit((transaction) => setPaused(transaction, paused)),
  }),
  triggers: method({
    input: PageInput,
    output: pageOf(Trigger.extend({ decisions: z.array(Evaluation).optional() })),
    handle(paging, { view }) {
      const { rows, older } = view.triggers.page(paging);
      const withDecisions = rows.map((row) => ({ ...row, decisions: view.evaluations.current(row.id) }));
      return { rows: withDecisions, older, revision: view.revision };
    },
  }),
  evaluations: method({
    input: PageInput,
    output: pageOf(Evaluation.extend({ excerpt: z.string() })),
    handle(paging, { view }) {
      const { rows, older } = view.evaluations.page(paging);
      const withExcerpts = rows.map((row) => ({ ...row, excerpt: oneLine(view.triggers.get(row.trigger).text, 160) }));
      return { rows: withExcerpts, older, revision: view.revision };
    },
  }),
  /** Returns the triggers on which a person has overruled the model, as test cases. */
  routingCases: method({
    input: NoInput,
    output: z.object({ cases: z.array(RoutingCase), setting: Setting }),
    handle: async (_, { view, device }) => ({
      setting: presentSetting(view, (await device.roster()).specialists),
      cases: overruled(view, MAX_ROUTING_CASES).flatMap((trigger) => pastCase(view, trigger) ?? []),
    }),
  }),
  /** Returns an attached file in base64. */
  attachment: method({
    input: z.object({ id: z.hex().length(64) }),
    output: z.string(),
    handle: async ({ id }, { attachments }) => (await attachments.get(id)).toString("base64"),
  }),
};
