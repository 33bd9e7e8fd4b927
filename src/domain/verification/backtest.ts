import type { Evidence } from "./evidence";

/** In the place of a model's name: the real change stands in for the model. */
export const REFERENCE_MODEL = "reference";

/** Why a past commit cannot judge a change. */
export type BacktestExclusion = "noTests" | "passedBefore" | "failsAfter" | "cannotRun";

/** How one model did on one past commit. */
export interface BacktestRun {
  commit: string;
  subject: string;
  model: string;
  /** Null if the Worker gave no result. */
  evidence: Evidence | null;
  /** Why there is no result. */
  reason?: string;
  /** Every test that passes on the real commit passes on the result. */
  solved: boolean;
  /** The result is `verified` if it is solved, and only then; or `checked`, if the real commit removes tests too. */
  labelRight: boolean;
  /** For the reference, the label that the commit's tests get without its fix. */
  withoutFix?: Evidence["label"];
  costUsd: number;
  seconds: number;
}

export interface ModelScore {
  model: string;
  commits: number;
  solved: number;
  verified: number;
  proven: number;
  labelRight: number;
  /** How often a wrong change was `verified`, the tests without their fix included. */
  falseVerified: number;
  costUsd: number;
  seconds: number;
}

export interface BacktestReport {
  models: ModelScore[];
  runs: BacktestRun[];
  leftOut: Record<BacktestExclusion, number>;
  /** The day's budget ended it before every commit had been tried. */
  overBudget: boolean;
}

export function scoreModels(runs: BacktestRun[]): ModelScore[] {
  return [...new Set(runs.map(({ model }) => model))].map((model) => {
    const sum = (value: (run: BacktestRun) => number | boolean | undefined): number =>
      runs.reduce((total, run) => total + (run.model === model ? Number(value(run) ?? 0) : 0), 0);
    return {
      model,
      commits: sum(() => 1),
      solved: sum(({ solved }) => solved),
      verified: sum(({ evidence }) => evidence?.label === "verified"),
      proven: sum(({ evidence }) => evidence?.proven),
      labelRight: sum(({ labelRight }) => labelRight),
      falseVerified: sum((run) => run.withoutFix === "verified" || (!run.solved && run.evidence?.label === "verified")),
      costUsd: sum(({ costUsd }) => costUsd),
      seconds: sum(({ seconds }) => seconds),
    };
  });
}
