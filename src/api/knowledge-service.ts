import { planErasure } from "../core/knowledge/erase";
import { forgetNote, saveNote } from "../core/knowledge/notes";
import { recall } from "../core/knowledge/recall";
import { overruled, pastCase, presentSetting } from "../core/router/past-cases";
import { moveDraft } from "../core/watchdog/drafts";
import { mask } from "../domain/secrets";
import { specialistNamed } from "../domain/specialist";
import { oneLine } from "../domain/text";
import type { knowledgeApi } from "./knowledge-table";
import type { Caller, Handlers, ServiceParts } from "./parts";
import type { Output } from "./table";

const MAX_FINDINGS = 50;
const MAX_OWN_CASES = 100;
const JOURNAL_PAGE = 500;

export function knowledge(parts: ServiceParts, { person }: Caller): Pick<Handlers, keyof typeof knowledgeApi> {
  const { journal, device, attachments, eraser, secrets } = parts;
  const { view } = journal;
  const excerptOf = (trigger: string): string => oneLine(view.triggers.find(trigger)?.text ?? trigger, 160);
  return {
    async remember({ text, note, specialist: name }): Promise<Output<"remember">> {
      const specialist = name === undefined ? null : specialistNamed(await device.roster(), name).name;
      return journal.commit((transaction) =>
        saveNote(transaction, { note, text: mask(text, secrets()), specialist }, person),
      );
    },
    forget: ({ note }) => journal.commit((transaction) => forgetNote(transaction, note, person)),
    tune: ({ draft, verb }) => journal.commit((transaction) => moveDraft(transaction, draft, verb)),
    erase: (subject) => eraser.erase(subject, journal),
    erasure(subject): Output<"erasure"> {
      const erasure = planErasure(view, subject);
      const titles = erasure.tickets.map((id) => view.tickets.get(id).title);
      const heirs = view.tickets
        .where("body ->> 'after' IS NOT NULL OR body ->> 'handedOver' IS NOT NULL")
        .filter(
          ({ id, erased, after, handedOver }) =>
            !erased &&
            !erasure.tickets.includes(id) &&
            erasure.tickets.some((one) => one === after || one === handedOver),
        )
        .map(({ id }) => id);
      const devices = new Set(erasure.tickets.flatMap((id) => view.tickets.get(id).device ?? []));
      const offline = [...devices].filter((one) => parts.team?.().devices.includes(one) === false);
      const texts = erasure.notes.flatMap((id) => view.notes.find(id)?.text ?? []);
      return { ...erasure, heirs, titles, texts, offline };
    },
    recall: (query) => recall(view, query),
    notes: () => view.allNotes(),
    roster: () => device.roster(),
    findings({ ticket }): Output<"findings"> {
      const rows =
        ticket === undefined
          ? view.findings.where("open = 1 OR seq >= ? ORDER BY seq", view.findings.nextSeq() - MAX_FINDINGS)
          : view.findings.where("ticket = ? ORDER BY seq", view.ticketNamed(ticket).id);
      return rows.map((finding) => ({ ...finding, title: view.tickets.find(finding.ticket ?? "")?.title }));
    },
    drafts: () =>
      view.drafts.where("status != 'erased' ORDER BY seq").map((draft) => ({
        ...draft,
        excerpts: draft.examples.map(excerptOf),
        differences: draft.differences.map((one) => ({ ...one, excerpt: excerptOf(one.trigger) })),
      })),
    routingCases: async () => ({
      setting: presentSetting(view, (await device.roster()).specialists),
      cases: overruled(view, MAX_OWN_CASES).flatMap((trigger) => pastCase(view, trigger) ?? []),
    }),
    journal: ({ from }) => journal.records(from, from + JOURNAL_PAGE),
    attachment: async ({ id }) => (await attachments.get(id)).toString("base64"),
  };
}
