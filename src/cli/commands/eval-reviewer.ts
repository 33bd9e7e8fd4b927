import { join } from "node:path";
import { loadConfiguration } from "../../client/command-line/load-configuration";
import {
  createInterruptSignal,
  EXIT_CODES,
  type GlobalOptions,
  printToStderr,
} from "../../client/command-line/terminal";
import { parseReviewCases, type ScoredReviewCase, scoreReviewCases } from "../../client/review-eval";
import { FlawKind } from "../../domain/review/case";
import { addSpend, NO_SPEND } from "../../domain/sessions/spend";
import { formatPlace } from "../../lib/format";
import { formatCount, toOneLine } from "../../lib/text";
import { findPathsFromFlags } from "../connect";
import { formatTable, printOutput } from "../output";
import { formatEvalCost, readCaseFile } from "./eval-cases";

/** The build copies the built-in cases beside the program, so that no other command has to load them. */
const BUILT_IN_CASES = "reviewer-cases.jsonl";

export async function handleReviewerEval(flags: GlobalOptions & { cases?: string }): Promise<number> {
  const path = flags.cases ?? join((await findPathsFromFlags(flags)).programs, BUILT_IN_CASES);
  const cases = parseReviewCases(await readCaseFile(path), path);
  const configuration = await loadConfiguration(flags);
  printToStderr(`Running ${formatCount(cases.length, "case")}.`, "dim");
  const signal = createInterruptSignal();
  const observer = {
    alert: (text?: string) => text && printToStderr(text),
    progress: ({ id, right }: ScoredReviewCase) => printToStderr(`${right ? "right" : "wrong"}  ${id}`, "dim"),
  };
  const result = await scoreReviewCases(configuration, cases, observer, signal).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  if (!result) return EXIT_CODES.interrupted;

  const { model, scored } = result;
  const flaws = countFlaws(scored.filter(({ flaw }) => flaw));
  const good = countGoodResults(scored.filter(({ flaw }) => !flaw));
  const kinds = FlawKind.options
    .map((kind) => ({ kind, ...countFlaws(scored.filter(({ flaw }) => flaw?.kind === kind)) }))
    .filter((row) => row.cases > 0);
  const unreviewed = scored.filter(({ review }) => review.verdict === "unreviewed").length;
  const spend = scored.map((one) => one.spend).reduce(addSpend, NO_SPEND);
  const wrong = scored.filter(({ right }) => !right);
  const summary = [
    `Model: ${model}`,
    `Cases: ${flags.cases ?? "built in (model-labelled)"}`,
    `Flaws caught: ${flaws.caught} of ${flaws.cases}, ${flaws.located} with a finding in the flawed file`,
    `Good results sent back: ${good.sentBack} of ${good.cases}, and ${good.escalated} escalated`,
    ...(unreviewed > 0 ? [`Not reviewed: ${unreviewed}`] : []),
    formatEvalCost(spend),
  ];
  const rows = kinds.map(({ kind, cases, caught }) => [kind, `${caught} of ${cases}`]);
  const table = rows.length > 0 ? [formatTable(["FLAW", "CAUGHT"], rows)] : [];
  printOutput(flags, {
    json: { model, flaws, good, kinds, unreviewed, spend, cases: scored },
    text: [...wrong.map(describeWrongCase), ...table, summary.join("\n")].join("\n\n"),
  });
  return EXIT_CODES.success;
}

function countFlaws(scored: ScoredReviewCase[]): { cases: number; caught: number; located: number } {
  const caught = scored.filter(({ right }) => right);
  const located = caught.filter(({ flaw, review }) => review.findings.some(({ path }) => path === flaw?.path));
  return { cases: scored.length, caught: caught.length, located: located.length };
}

function countGoodResults(scored: ScoredReviewCase[]): { cases: number; sentBack: number; escalated: number } {
  const count = (verdict: string): number => scored.filter(({ review }) => review.verdict === verdict).length;
  return { cases: scored.length, sentBack: count("revise"), escalated: count("escalate") };
}

function describeWrongCase({ id, flaw, review }: ScoredReviewCase): string {
  return [
    `${id}: ${flaw ? `${flaw.kind} in ${flaw.path}. ${toOneLine(flaw.note, 300)}` : "no flaw"}`,
    `  ${review.verdict}: ${toOneLine(review.summary, 300)}`,
    ...review.findings.map((finding) => `  ${formatPlace(finding)}: ${toOneLine(finding.text, 300)}`),
  ].join("\n");
}
