import { readFile } from "node:fs/promises";
import {
  createInterruptSignal,
  EXIT_CODES,
  type GlobalOptions,
  print,
  printJson,
  printToStderr,
} from "../../client/command-line/terminal";
import { parseRoutingCases, type ScoredRoutingCase, scoreRoutingCases } from "../../client/routing-eval";
import type { RoutingCase, RoutingChoices } from "../../domain/messages/routing-case";
import { getErrorMessage, UserError } from "../../lib/errors";
import { formatDollars } from "../../lib/format";
import { formatCount, toOneLine } from "../../lib/text";
import { withConnection } from "../connect";
import { formatTable } from "../output";
import { formatRoutingChoices } from "./knowledge";

const CATEGORIES = ["accept", "silent", "attach", "stop", "ignore", "several", "held"] as const;
type OutcomeCategory = (typeof CATEGORIES)[number];

export interface EvalFlags extends GlobalOptions {
  cases?: string;
  own?: boolean;
}

export async function handleEval(options: EvalFlags): Promise<number> {
  const given = options.own ? [] : await readCases(options.cases);
  // The store is not held while the model is asked.
  const {
    cases: own,
    setting,
    model,
  } = await withConnection(options, { working: false }, async (client, configuration) => ({
    ...(await client.call("routingCases", {})),
    model: configuration.model,
  }));
  const cases = [...given, ...own];
  const problem =
    cases.length === 0
      ? "There is no case to score. Each evaluation that you overrule becomes one."
      : model.findSetupProblem();
  if (problem) throw new UserError(problem);
  printToStderr(`Running ${formatCount(cases.length, "case")}.`, "dim");
  const interrupted = createInterruptSignal();
  const progress = ({ routingCase, by, right }: ScoredRoutingCase): void =>
    printToStderr(`${by === "rule" ? "rule " : right ? "right" : "wrong"}  ${routingCase.id}`, "dim");
  const result = await scoreRoutingCases(
    { model, alert: (text) => text && printToStderr(text), progress },
    cases,
    setting,
    interrupted,
  ).catch((error: unknown) => {
    if (!interrupted.aborted)
      throw new UserError(`The model could not be asked, so there is no score. ${getErrorMessage(error)}`);
  });
  if (!result) return EXIT_CODES.interrupted;

  const { scored, spend } = result;
  const asked = scored.filter(({ by }) => by === "model");
  const score = (set: RoutingCase[]): { cases: number; right: number } => {
    const rows = asked.filter(({ routingCase }) => set.includes(routingCase));
    return { cases: rows.length, right: rows.filter(({ right }) => right).length };
  };
  const scores = { given: score(given), own: score(own) };
  const confusion = buildConfusionMatrix(asked);
  const wrong = scored.filter(({ right }) => !right);
  const byRule = scored.length - asked.length;
  if (options.json) {
    const rows = wrong.map(({ routingCase: { id, expect, reply }, choices, replied, reason }) => ({
      id,
      expect,
      reply,
      choices,
      replied,
      reason,
    }));
    printJson({ model: result.model, ...scores, byRule, confusion, wrong: rows, spend });
    return EXIT_CODES.success;
  }
  const rows = Object.entries(confusion).map(([kind, row]) => [
    kind,
    ...CATEGORIES.map((got) => String(row[got] ?? "·")),
  ]);
  const cost = spend.costUsd > 0 ? formatDollars(spend.costUsd) : "price unknown";
  const summary = [
    "silent: an unasked investigation; several: two decisions or more; held: left for a person",
    `Model: ${result.model}`,
    given.length > 0 &&
      `${options.cases ?? "Built-in cases (model-labelled)"}: ${scores.given.right} of ${scores.given.cases} right`,
    own.length > 0 && `Your overruled evaluations: ${scores.own.right} of ${scores.own.cases} right`,
    byRule > 0 && `Decided by rules, and not counted: ${byRule}`,
    `Cost: ${formatCount(spend.calls, "call")}, ${formatCount(spend.inputTokens + spend.outputTokens, "token")}, ${cost}`,
  ];
  print(
    [
      ...wrong.map(describeWrongCase),
      formatTable(["EXPECTED \\ OUTCOME", ...CATEGORIES], rows),
      summary.filter(Boolean).join("\n"),
    ].join("\n\n"),
  );
  return EXIT_CODES.success;
}

async function readCases(path: string | undefined): Promise<RoutingCase[]> {
  if (path === undefined) return parseRoutingCases();
  const text = await readFile(path)
    .then((bytes) => new TextDecoder("utf-8", { fatal: true }).decode(bytes))
    .catch((error: unknown) => {
      throw new UserError(`${path} cannot be read as UTF-8 text (${getErrorMessage(error)}).`);
    });
  if (text.trim() === "") throw new UserError(`${path} is empty.`);
  return parseRoutingCases(text, path);
}

function categorize([first, ...others]: RoutingChoices): OutcomeCategory {
  if (!first) return "held";
  return others.length > 0 ? "several" : first.silent ? "silent" : first.action;
}

function buildConfusionMatrix(scored: ScoredRoutingCase[]): Record<string, Partial<Record<OutcomeCategory, number>>> {
  const rows = CATEGORIES.flatMap((expected) => {
    const decided = scored
      .filter(({ routingCase }) => categorize(routingCase.expect) === expected)
      .map(({ choices }) => categorize(choices));
    const counts = [...new Set(decided)].map((kind) => [kind, decided.filter((one) => one === kind).length] as const);
    return decided.length > 0 ? [[expected, Object.fromEntries(counts)] as const] : [];
  });
  return Object.fromEntries(rows);
}

function describeWrongCase({
  routingCase: { id, message, expect, reply },
  choices,
  replied,
  reason,
}: ScoredRoutingCase): string {
  const wanted = { required: ", with a reply", forbidden: ", with no reply", optional: "" }[reply];
  return [
    `${id}: ${toOneLine(message.text, 100)}`,
    `  expected ${formatRoutingChoices(expect)}${wanted}`,
    `  decided  ${formatRoutingChoices(choices)}${replied ? ", with a reply" : ""}: ${toOneLine(reason, 200)}`,
  ].join("\n");
}
