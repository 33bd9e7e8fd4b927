import type { Evidence } from "./evidence";

/** Given as a model's name, this makes the backtest use the real commit's change and call no model. */
export const REFERENCE_MODEL = "reference";

/** Says why a past commit cannot be used to judge a change. */
export type BacktestExclusion = "noTests" | "passedBefore" | "failsAfter" | "cannotRun";

/** A backtest compares models, each in our own Worker, and agents. For an agent, `model` repeats its name. */
export interface Contender {
  model: string;
  agent?: string;
}

export function toAgentContender(agent: string): Contender {
  return { model: agent, agent };
}

export function isReference({ model, agent }: Contender): boolean {
  return model === REFERENCE_MODEL && agent === undefined;
}

/** Records how one contender did on one past commit. */
export interface BacktestRun extends Contender {
  commit: string;
  subject: string;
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

interface ModelScore extends Contender {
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

export function scoreModels(contenders: Contender[], allRuns: BacktestRun[]): ModelScore[] {
  return contenders.flatMap(({ model, agent }) => {
    const runs = allRuns.filter((run) => run.model === model && run.agent === agent);
    if (runs.length === 0) return [];
    const sum = (value: (run: BacktestRun) => number | boolean | undefined): number =>
      runs.reduce((total, run) => total + Number(value(run) ?? 0), 0);
    return {
      model,
      agent,
      commits: runs.length,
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
