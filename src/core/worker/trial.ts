import type { CheckCall } from "../../domain/device";
import type { CheckRun, FullEvidence, Reproduction } from "../../domain/evidence";
import type { EntryOf } from "../../domain/session";

const MARKERS = "git grep --no-index -n -E '^(<<<<<<<|>>>>>>>) [0-9a-f]{40}' --";
const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__)\/|(^|[/._-])(tests?|spec|conftest|repro\w*)[._-][^/]*$/i;

/** What decides which tests run, and how. */
const RUNNER_FILE =
  /(^|\/)(package\.json|Makefile|conftest\.py|pyproject\.toml|setup\.cfg|(pytest|tox)\.ini|\.mocharc[^/]*|\.rspec|(jest|vitest?|playwright)\.config\.\w+)$/;

/** A commit, and all that there is to try it with. */
export interface Subject extends Pick<EntryOf<"committed">, "commit" | "verify" | "sinceReproduction"> {
  conflicts: string[];
  setUp?: string;
  /** The Worker's own commands. */
  own: string[];
  reproduction?: Reproduction;
}

export type Wanted = Pick<CheckCall, "role" | "command" | "at">;

const passed = ({ exitCode }: CheckRun): boolean => exitCode === 0;
const failed = ({ exitCode }: CheckRun): boolean => Boolean(exitCode);

/** The person's commands come before the Worker's, which could otherwise prepare the ground for them. */
function* checks(subject: Subject): Generator<Wanted, void, CheckRun> {
  const { conflicts, setUp, verify, own, reproduction, sinceReproduction } = subject;
  if (conflicts.length > 0) {
    const paths = conflicts.map((path) => `':(literal)${path.replaceAll("'", `'\\''`)}'`);
    if (failed(yield { role: "markers", command: `${[MARKERS, ...paths].join(" ")}; test $? = 1` })) return;
  }
  if (verify.length === 0 && own.length === 0 && !reproduction) return;
  if (setUp) yield { role: "setUp", command: setUp };
  let verified = verify.length > 0;
  for (const command of verify) {
    const run = yield { role: "verify", command };
    verified &&= passed(run);
    if (failed(run)) yield { role: "base", command, at: "base" };
  }
  if (reproduction) {
    const { command, tree } = reproduction;
    // Running it on the old files again shows that the fix made it pass, and not a change to something git cannot see.
    if (passed(yield { role: "reproduce", command }) && verified && sinceReproduction)
      yield { role: "before", command, at: tree };
  }
  for (const command of own) {
    if (command !== reproduction?.command && !verify.includes(command)) yield { role: "check", command };
  }
}

/** Undefined once `runs` are all that is needed. */
export function nextCheck(subject: Subject, runs: CheckRun[]): Wanted | undefined {
  const sequence = checks(subject);
  let step = sequence.next();
  for (const run of runs) step = sequence.next(run);
  return step.done ? undefined : step.value;
}

/** The failures that the Worker has brought about, and so can mend. */
export function ownFailures(runs: CheckRun[]): CheckRun[] {
  return runs.filter((run, index) => {
    const onBase = runs[index + 1];
    if (run.role === "verify" && onBase?.role === "base" && failed(onBase)) return false;
    return failed(run) && ["markers", "verify", "reproduce", "check"].includes(run.role);
  });
}

export function judge(subject: Subject, runs: CheckRun[]): FullEvidence {
  const of = (...roles: CheckRun["role"][]): CheckRun[] => runs.filter(({ role }) => roles.includes(role));
  const allPass = (some: CheckRun[]): boolean => some.length > 0 && some.every(passed);
  const labels = [
    ["failing", of("markers", "verify", "reproduce", "check").some(failed)],
    ["verified", allPass(of("verify"))],
    ["checked", allPass(of("reproduce", "check"))],
  ] as const;
  const label = labels.find(([, holds]) => holds)?.[0] ?? "unchecked";
  const altered = alteredFiles(subject);
  return {
    label,
    proven: label === "verified" && of("before").some(failed) && altered.length === 0,
    failsOnBase: label === "failing" && ownFailures(runs).length === 0,
    altered,
    commit: subject.commit,
    checks: runs,
  };
}

/** Those written to reproduce it, tests that were there, what runs them, and a script that it ran before that existed. */
function alteredFiles({ reproduction, sinceReproduction }: Subject): string[] {
  if (!reproduction || !sinceReproduction) return [];
  const { command, files } = reproduction;
  return sinceReproduction
    .filter(
      ({ path, change }) =>
        files.includes(path) ||
        RUNNER_FILE.test(path) ||
        (change === "added" ? command.includes(path) : TEST_FILE.test(path)),
    )
    .map(({ path }) => path);
}
