import * as z from "zod";
import { RecallQuery } from "../../../domain/knowledge/recall";
import type { SessionRecord } from "../../../domain/sessions/entry";
import { sliceWholeCharacters, toOneLine } from "../../../lib/text";
import type { Session } from "../session";
import type { WorkerStep } from "../step";
import { answerCall, defineTool, type WorkerTool } from "./tool";

const PAGE_LENGTH = 10_000;
const MAX_HITS = 10;

export const recallTool: WorkerTool = defineTool({
  name: "recall",
  description:
    "Look up by id a ticket, trigger, thread, or a cut step of yours (#12, from a character offset). Or search all for words; dates are YYYY-MM-DD.",
  reach: "repeatable",
  parameters: RecallQuery.safeExtend({ offset: z.number().min(0).optional() }),
  async plan({ offset = 0, ...wanted }, call, { host: desk, session }): Promise<WorkerStep> {
    const { id, query } = wanted;
    const position = /^#(\d+)$/.exec(id?.trim() ?? "")?.[1];
    if (position) return answerCall(call, await stepAt(session, Number(position), Math.floor(offset)));
    const steps = id?.trim() ? [] : await stepsWith(session, query ?? "");
    const elsewhere = await desk.recall(wanted);
    return answerCall(
      call,
      steps.length > 0 ? `Your steps:\n${steps.join("\n")}\n\nElsewhere: ${elsewhere}` : elsewhere,
    );
  },
});

async function stepAt(session: Session, position: number, offset: number): Promise<string> {
  for await (const [, record] of session.records(position, Math.min(position + 1, session.state.length))) {
    const text = textOf(record);
    const end = offset + PAGE_LENGTH;
    return (
      sliceWholeCharacters(text, offset, end) +
      (end < text.length ? `\n[Go on with offset ${end}, of ${text.length}.]` : "")
    );
  }
  return `There is no step #${position}.`;
}

/** The first and the last matches, leaving out the call that asks and what was recalled before. */
async function stepsWith(session: Session, query: string): Promise<string[]> {
  const words = query
    .toLowerCase()
    .split(/\s+/)
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);
  const asking = session.state.context.items.findLast(({ message }) => message.role === "assistant")?.position;
  const hits: string[] = [];
  let recalls: string[] = [];
  for await (const [position, record] of session.records(1, asking)) {
    if (record.kind === "completion")
      recalls = record.calls.filter(({ name }) => name === "recall").map(({ id }) => id);
    if (record.kind === "result" && recalls.includes(record.call)) continue;
    const text = textOf(record);
    const lower = text.toLowerCase();
    if (!words.every((word) => lower.includes(word))) continue;
    const from = Math.max(0, lower.indexOf(words[0] ?? "") - 80);
    hits.push(`#${position} (offset ${from}): ${toOneLine(sliceWholeCharacters(text, from, from + 240), 240)}`);
    if (hits.length > MAX_HITS) hits.splice(MAX_HITS / 2, 1);
  }
  return hits;
}

function textOf(record: SessionRecord): string {
  if (record.kind !== "completion") return "text" in record ? record.text : "";
  const calls = record.calls.map((call) => `${call.name} ${call.arguments}`);
  return [record.reasoning?.text, record.text, ...calls].filter(Boolean).join("\n");
}
