/** What a ticket waits for on its machine: a turn to build, or free memory. */
export type MachineWait = "turn" | "memory";

export interface MachineLimits {
  /** With null, the number follows the free cores and memory. */
  maxBuilds: number | null;
  /** The most that one command may use. With null, a command may have half of the machine's memory. */
  commandMemoryBytes: number | null;
  commandProcesses: number;
  commandDiskBytes: number;
  maxRestingWorktrees: number;
}

export type MachineResource = "memory" | "processes" | "disk";

/** Says why a command was ended. `used` and `limit` count bytes or processes. */
export interface Runaway {
  resource: MachineResource;
  used: number;
  /** Absent if the command was within its limit, but used the most of what the machine had run out of. */
  limit?: number;
}

export const LIMIT_SETTINGS: Record<MachineResource, string> = {
  memory: "superagent.machine.commandMemoryGb",
  processes: "superagent.machine.commandProcesses",
  disk: "superagent.machine.commandDiskGb",
};

const BUILD_TOOLS = [
  "npm|npx|pnpm|yarn|bunx?|tsc|vitest|jest|mocha|eslint|playwright|turbo|nx",
  "pytest|tox|nox|mypy|uv|poetry|pip3?|python[\\d.]* -m (pytest|unittest|pip|mypy)",
  "cargo|go|mvnw?|gradlew?|sbt|dotnet|swift|make|cmake|ninja|bazel|bundle|rspec|composer|phpunit",
].join("|");
const BUILD_COMMAND = new RegExp(
  `(^|[;&|(\\n])\\s*((\\w+=\\S*|time|timeout \\S+) +)*([\\w./-]*/)?(${BUILD_TOOLS})(?![^\\s;&|)])`,
);

/** Guesses from its programs' names whether a Worker's command builds or tests. Others, such as `ls`, must not wait. */
export function isBuildCommand(command: string): boolean {
  return BUILD_COMMAND.test(command);
}
