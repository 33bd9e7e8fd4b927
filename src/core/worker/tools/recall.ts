import * as z from "zod";
import { RecallQuery } from "../../../domain/knowledge/recall";
import type { SessionRecord } from "../../../domain/sessions/entry";
import { sliceWholeCharacters, toOneLine } from "../../../lib/text";
import type { Session } from "../session";
import type { WorkerStep } from "../step";
import { answerCall, defineTool } from "./tool";

const PAGE_LENGTH = 10_000;
const MAX_HITS = 10;

export const recallTool = defineTool({
  name: "recall",
  description:
    "Look up by id a ticket, trigger, thread, or a cut step of yours (#12, from a character offset). Or search all for words; dates are YYYY-MM-DD.",
  sideEffects: "repeatable",
  parameters: RecallQuery.safeExtend({ offset: z.number().min(0).optional() }),
  async plan({ offset = 0, ...query }, call, { host, session }): Promise<WorkerStep> {
    const id = query.id?.trim();
    const position = /^#(\d+)$/.exec(id ?? "")?.[1];
    if (position) return answerCall(call, await readOwnStep(session, Number(position), Math.floor(offset)));
    const steps = id ? [] : await searchOwnSteps(session, query.query ?? "");
    const heading = steps.length > 0 ? `Your steps:\n${steps.join("\n")}\n\nElsewhere: ` : "";
    return answerCall(call, heading + (await host.recall(query)));
  },
});

async function readOwnStep(session: Session, position: number, offset: number): Promise<string> {
  for await (const [, record] of session.records(position, Math.min(position + 1, session.state.length))) {
    const text = getEntryText(record);
    const end = offset + PAGE_LENGTH;
    const page = sliceWholeCharacters(text, offset, end);
    return end < text.length ? `${page}\n[Go on with offset ${end}, of ${text.length}.]` : page;
  }
  return `There is no step #${position}.`;
}

/** Returns the earliest and the latest matches. The current reply and the results of earlier recalls are skipped. */
async function searchOwnSteps(session: Session, query: string): Promise<string[]> {
  const words = query.toLowerCase().match(/\S+/g) ?? [];
  const [longestWord = ""] = words.toSorted((a, b) => b.length - a.length);
  const currentReply = session.state.context.items.findLast(({ message }) => message.role === "assistant");
  const hits: string[] = [];
  let recallIds: string[] = [];
  for await (const [position, record] of session.records(1, currentReply?.position)) {
    if (record.kind === "completion")
      recallIds = record.calls.filter(({ name }) => name === "recall").map(({ id }) => id);
    if (record.kind === "result" && recallIds.includes(record.call)) continue;
    const text = getEntryText(record);
    const lowerCase = text.toLowerCase();
    if (!words.every((word) => lowerCase.includes(word))) continue;
    const from = Math.max(0, lowerCase.indexOf(longestWord) - 80);
    hits.push(`#${position} (offset ${from}): ${toOneLine(sliceWholeCharacters(text, from, from + 240), 240)}`);
    if (hits.length > MAX_HITS) hits.splice(MAX_HITS / 2, 1);
  }
  return hits;
}

function getEntryText(record: SessionRecord): string {
  if (record.kind !== "completion") return "text" in record ? record.text : "";
  const calls = record.calls.map((call) => `${call.name} ${call.arguments}`);
  return [record.reasoning?.text, record.text, ...calls].filter(Boolean).join("\n");
}
