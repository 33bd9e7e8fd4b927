import { createInterruptSignal, EXIT_CODES, printToStderr } from "../../client/command-line/terminal";
import { parseRoutingCases, type ScoredRoutingCase, scoreRoutingCases } from "../../client/routing-eval";
import type { RoutingCase, RoutingChoices } from "../../domain/messages/routing-case";
import { getErrorMessage, UserError } from "../../lib/errors";
import { formatCount, toOneLine } from "../../lib/text";
import type { CliHandler } from "../command";
import { withConnection } from "../connect";
import { pickFields } from "../json";
import { formatTable, printOutput } from "../output";
import { formatEvalCost, readCaseFile } from "./eval-cases";
import { handleReviewerEval } from "./eval-reviewer";
import { formatRoutingChoices } from "./watchdog";

const CATEGORIES = ["accept", "silent", "attach", "stop", "ignore", "several", "held"] as const;
type OutcomeCategory = (typeof CATEGORIES)[number];

/** The number of cases, first by the expected outcome and then by the model's outcome. */
type ConfusionMatrix = Record<string, Partial<Record<OutcomeCategory, number>>>;

export const handleEval: CliHandler<{ cases?: string; own?: boolean; reviewer?: boolean }> = async (flags) => {
  if (flags.reviewer) return handleReviewerEval(flags);
  const givenCases = flags.own ? [] : await readCases(flags.cases);
  // The connection is closed before the model is asked, so that the store is free meanwhile.
  const { model, history } = await withConnection(flags, "record", async (connection) => ({
    history: await connection.call("routingCases", {}),
    model: connection.configuration().model,
  }));
  const cases = [...givenCases, ...history.cases];
  if (cases.length === 0) throw new UserError("There is no case to score. Each decision that you correct becomes one.");
  const problem = model.findSetupProblem();
  if (problem) throw new UserError(problem);

  printToStderr(`Running ${formatCount(cases.length, "case")}.`, "dim");
  const signal = createInterruptSignal();
  const deps = { model, alert: (text?: string) => text && printToStderr(text), progress: printProgress };
  const result = await scoreRoutingCases(deps, cases, history.setting, signal).catch((error: unknown) => {
    if (signal.aborted) return undefined;
    throw new UserError(`The model could not be asked, so there is no score. ${getErrorMessage(error)}`);
  });
  if (!result) return EXIT_CODES.interrupted;

  const { scored, spend } = result;
  const byModel = scored.filter(({ by }) => by === "model");
  const byRule = scored.length - byModel.length;
  const [given, own] = [countRightAnswers(byModel, givenCases), countRightAnswers(byModel, history.cases)];
  const confusion = buildConfusionMatrix(byModel);
  const wrongCases = scored.filter(({ right }) => !right);
  const summary = [
    "silent: an investigation that nobody asked for; several: two decisions or more; held: left for a person",
    `Model: ${result.model}`,
    givenCases.length > 0 &&
      `${flags.cases ?? "Built-in cases (model-labelled)"}: ${given.right} of ${given.cases} right`,
    history.cases.length > 0 && `Your overruled evaluations: ${own.right} of ${own.cases} right`,
    byRule > 0 && `Decided by rules, and not counted: ${byRule}`,
    formatEvalCost(spend),
  ];
  const sections = [...wrongCases.map(describeWrongCase), formatMatrix(confusion), summary.filter(Boolean).join("\n")];
  const json = { model: result.model, given, own, byRule, confusion, wrong: wrongCases.map(wrongCaseToJson), spend };
  printOutput(flags, { json, text: sections.join("\n\n") });
  return EXIT_CODES.success;
};

async function readCases(path: string | undefined): Promise<RoutingCase[]> {
  return path === undefined ? parseRoutingCases() : parseRoutingCases(await readCaseFile(path), path);
}

function printProgress({ routingCase, by, right }: ScoredRoutingCase): void {
  const verdict = right ? "right" : "wrong";
  printToStderr(`${by === "rule" ? "rule " : verdict}  ${routingCase.id}`, "dim");
}

function countRightAnswers(scored: ScoredRoutingCase[], among: RoutingCase[]): { cases: number; right: number } {
  const rows = scored.filter(({ routingCase }) => among.includes(routingCase));
  return { cases: rows.length, right: rows.filter(({ right }) => right).length };
}

function categorize([first, ...others]: RoutingChoices): OutcomeCategory {
  if (!first) return "held";
  if (others.length > 0) return "several";
  return first.silent ? "silent" : first.action;
}

function buildConfusionMatrix(scored: ScoredRoutingCase[]): ConfusionMatrix {
  const matrix: ConfusionMatrix = {};
  for (const expected of CATEGORIES) {
    for (const { choices } of scored.filter(({ routingCase }) => categorize(routingCase.expect) === expected)) {
      const row = (matrix[expected] ??= {});
      row[categorize(choices)] = (row[categorize(choices)] ?? 0) + 1;
    }
  }
  return matrix;
}

function formatMatrix(matrix: ConfusionMatrix): string {
  const rows = Object.entries(matrix).map(([name, row]) => [name, ...CATEGORIES.map((key) => `${row[key] ?? "·"}`)]);
  return formatTable(["EXPECTED \\ OUTCOME", ...CATEGORIES], rows);
}

function wrongCaseToJson({ routingCase, choices, replied, reason }: ScoredRoutingCase): object {
  return { ...pickFields(routingCase, "id", "expect", "reply"), choices, replied, reason };
}

function describeWrongCase({ routingCase, choices, replied, reason }: ScoredRoutingCase): string {
  const expectedReply = { required: ", with a reply", forbidden: ", with no reply", optional: "" }[routingCase.reply];
  return [
    `${routingCase.id}: ${toOneLine(routingCase.message.text, 100)}`,
    `  expected ${formatRoutingChoices(routingCase.expect)}${expectedReply}`,
    `  decided  ${formatRoutingChoices(choices)}${replied ? ", with a reply" : ""}: ${toOneLine(reason, 200)}`,
  ].join("\n");
}
