import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

/** Each of these suites is a folder of test/, and needs programs or services besides Node and git. */
const SUITES = ["agents", "bench", "channels", "cluster", "ecosystems", "editor", "install", "live", "sandbox"];

/** These files need only Node and git, but start so many processes that they would keep `npm test` over three minutes. */
const SLOW_FILES = [
  "test/adapters/agents/acp.test.ts",
  "test/adapters/model/contract.test.ts",
  "test/cli/{backtest,bad-input,commands,inbox,init,knowledge,landing-rules,merge,results,set-up-model}.test.ts",
  "test/core/merging/{batch-checks,batch-entries,land,lockfile,lost-branch,queue,rules,submodules,undo,write-checkout,property/property}.test.ts",
  "test/core/review/{failures,review}.test.ts",
  "test/core/tickets/{agent-choice,machine}.test.ts",
  "test/core/verification/{check-runs,evidence,labels,proof,set-up-need}.test.ts",
  "test/core/watchdog/watchdog.test.ts",
  "test/core/worker/{context,recovery}.test.ts",
  "test/host/{all-repositories,background,outage,owner}.test.ts",
];

const project = (name, test) => ({
  test: {
    name,
    // Loading the source anew for each file would take a tenth of the time.
    isolate: false,
    // Each Node process would parse these certificates, which only the suites that download something need.
    env: ["bench", "ecosystems", "install", "live", "sandbox"].includes(name) ? {} : { NODE_EXTRA_CA_CERTS: "" },
    setupFiles: ["test/support/setup.ts"],
    // This only ends a test that hangs, so it is far above what a busy machine needs.
    testTimeout: 300_000,
    hookTimeout: 120_000,
    expect: {
      requireAssertions: true,
      poll: { timeout: name === "sandbox" ? 300_000 : 90_000, interval: name === "editor" ? 250 : 25 },
    },
    ...test,
  },
});

const failOnSkip = {
  onTestCaseResult(test) {
    if (test.result().state !== "skipped") return;
    console.error(`Skipped: ${test.fullName}`);
    process.exitCode = 1;
  },
};

/** These files take long for their size, by which Vitest orders the others. */
const LONG_FILES = /\/(ecosystems|from-clone|simulation|property|registries|editor\/(start|background))\.test\.ts$/;

/** Starts the long files first. One would otherwise run alone at the end, with the other core idle. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => Number(LONG_FILES.test(moduleId));
    return (await super.sort(files)).sort((one, other) => isLong(other) - isLong(one));
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: LongestFirst },
    reporters: ["default", ...(process.env.FAIL_ON_SKIP ? [failOnSkip] : [])],
    maxWorkers: 2,
    projects: [
      project("core", {
        include: ["test/**/*.test.ts"],
        exclude: [...SLOW_FILES, ...SUITES.map((name) => `test/${name}/**`)],
      }),
      project("slow", { include: SLOW_FILES }),
      ...SUITES.map((name) => project(name, { include: [`test/${name}/*.test.ts`], testTimeout: 600_000 })),
    ],
  },
});
