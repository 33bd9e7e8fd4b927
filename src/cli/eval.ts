import { readFile } from "node:fs/promises";
import { dollars } from "../domain/amounts";
import { messageOf, Refusal } from "../domain/refusal";
import type { Choices, RoutingCase } from "../domain/routing-case";
import { count, oneLine } from "../domain/text";
import { evaluate, parseCases, type Scored } from "../host/evaluate";
import { type CommonOptions, interruption, EXIT, print, printJson, remark } from "../host/terminal";
import { withConnection } from "./context";
import { spell } from "./knowledge";
import { table } from "./output";

const KINDS = ["accept", "silent", "attach", "stop", "ignore", "several", "held"] as const;
type Kind = (typeof KINDS)[number];

export interface EvalOptions extends CommonOptions {
  cases?: string;
  own?: boolean;
}

export async function scoreRouter(options: EvalOptions): Promise<number> {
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
    cases.length === 0 ? "There is no case to score. Each evaluation that you overrule becomes one." : model.problem();
  if (problem) throw new Refusal(problem);
  remark(`Running ${count(cases.length, "case")}.`, "dim");
  const interrupted = interruption();
  const progress = ({ routingCase, by, right }: Scored): void =>
    remark(`${by === "rule" ? "rule " : right ? "right" : "wrong"}  ${routingCase.id}`, "dim");
  const result = await evaluate(
    { model, alert: (text) => text && remark(text), progress },
    cases,
    setting,
    interrupted,
  ).catch((error: unknown) => {
    if (!interrupted.aborted)
      throw new Refusal(`The model could not be asked, so there is no score. ${messageOf(error)}`);
  });
  if (!result) return EXIT.interrupted;

  const { scored, spend } = result;
  const asked = scored.filter(({ by }) => by === "model");
  const score = (set: RoutingCase[]): { cases: number; right: number } => {
    const rows = asked.filter(({ routingCase }) => set.includes(routingCase));
    return { cases: rows.length, right: rows.filter(({ right }) => right).length };
  };
  const scores = { given: score(given), own: score(own) };
  const confusion = confusionOf(asked);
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
    return EXIT.success;
  }
  const rows = Object.entries(confusion).map(([kind, row]) => [kind, ...KINDS.map((got) => String(row[got] ?? "·"))]);
  const cost = spend.costUsd > 0 ? dollars(spend.costUsd) : "price unknown";
  const summary = [
    "silent: an unasked investigation; several: two decisions or more; held: left for a person",
    `Model: ${result.model}`,
    given.length > 0 &&
      `${options.cases ?? "Built-in cases (model-labelled)"}: ${scores.given.right} of ${scores.given.cases} right`,
    own.length > 0 && `Your overruled evaluations: ${scores.own.right} of ${scores.own.cases} right`,
    byRule > 0 && `Decided by rules, and not counted: ${byRule}`,
    `Cost: ${count(spend.calls, "call")}, ${count(spend.inputTokens + spend.outputTokens, "token")}, ${cost}`,
  ];
  print(
    [...wrong.map(describe), table(["EXPECTED \\ OUTCOME", ...KINDS], rows), summary.filter(Boolean).join("\n")].join(
      "\n\n",
    ),
  );
  return EXIT.success;
}

async function readCases(path: string | undefined): Promise<RoutingCase[]> {
  if (path === undefined) return parseCases();
  const text = await readFile(path)
    .then((bytes) => new TextDecoder("utf-8", { fatal: true }).decode(bytes))
    .catch((error: unknown) => {
      throw new Refusal(`${path} cannot be read as UTF-8 text (${messageOf(error)}).`);
    });
  if (text.trim() === "") throw new Refusal(`${path} is empty.`);
  return parseCases(text, path);
}

function kindOf([first, ...others]: Choices): Kind {
  if (!first) return "held";
  return others.length > 0 ? "several" : first.silent ? "silent" : first.action;
}

function confusionOf(scored: Scored[]): Record<string, Partial<Record<Kind, number>>> {
  const rows = KINDS.flatMap((expected) => {
    const decided = scored
      .filter(({ routingCase }) => kindOf(routingCase.expect) === expected)
      .map(({ choices }) => kindOf(choices));
    const counts = [...new Set(decided)].map((kind) => [kind, decided.filter((one) => one === kind).length] as const);
    return decided.length > 0 ? [[expected, Object.fromEntries(counts)] as const] : [];
  });
  return Object.fromEntries(rows);
}

function describe({ routingCase: { id, message, expect, reply }, choices, replied, reason }: Scored): string {
  const wanted = { required: ", with a reply", forbidden: ", with no reply", optional: "" }[reply];
  return [
    `${id}: ${oneLine(message.text, 100)}`,
    `  expected ${spell(expect)}${wanted}`,
    `  decided  ${spell(choices)}${replied ? ", with a reply" : ""}: ${oneLine(reason, 200)}`,
  ].join("\n");
}
