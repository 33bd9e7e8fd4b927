import type { Evidence } from "./evidence";

/** Given as a model's name, this makes the backtest use the real commit's change and call no model. */
export const REFERENCE_MODEL = "reference";

/** Says why a past commit cannot be used to judge a change. */
export type BacktestExclusion = "noTests" | "passedBefore" | "failsAfter" | "cannotRun";

/** Records how one model did on one past commit. */
export interface BacktestRun {
  commit: string;
  subject: string;
  model: string;
  /** The evidence is null if the Worker gave no result, and `reason` then says why. */
  evidence: Evidence | null;
  reason?: string;
  /** Every test that passes on the real commit passes on the result. */
  solved: boolean;
  /** A solved result, and no other, must be `verified`. If the real commit removes tests, `checked` is right too. */
  labelRight: boolean;
  /** For the reference model, the commit's tests get this label without the commit's fix. */
  withoutFix?: Evidence["label"];
  costUsd: number;
  estimatedUsd?: number;
  seconds: number;
}

interface ModelScore {
  model: string;
  commits: number;
  solved: number;
  verified: number;
  proven: number;
  labelRight: number;
  /** Counts the wrong changes that were `verified`, including tests that were `verified` without their fix. */
  falseVerified: number;
  costUsd: number;
  estimatedUsd?: number;
  seconds: number;
}

export interface BacktestReport {
  models: ModelScore[];
  runs: BacktestRun[];
  leftOut: Record<BacktestExclusion, number>;
  /** The day's budget ran out before every commit had been tried. */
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
      estimatedUsd: sum(({ estimatedUsd }) => estimatedUsd) || undefined,
      seconds: sum(({ seconds }) => seconds),
    };
  });
}
