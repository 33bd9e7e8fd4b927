/** A problem with the model is stored and sent as text, so the words by which the board knows its cause are kept here. */
export const NO_MODEL = "No model is set up yet.";
export const SET_SECRET_ADVICE = 'Run "Superagent: Set Secret", or set that environment variable.';

export function classifyModelProblem(problem: string): "noModel" | "missingSecret" | "other" {
  if (problem.startsWith(NO_MODEL)) return "noModel";
  return problem.includes(SET_SECRET_ADVICE) ? "missingSecret" : "other";
}
