// A reporter for any version of Mocha. Each built-in reporter either omits a test's file, or prints nothing readable.
import type { EventEmitter } from "node:events";
import { writeFileSync } from "node:fs";

/** A test, or a hook such as `before`. */
interface MochaRunnable {
  type?: string;
  title: string;
  file?: string;
  fullTitle(): string;
}

/** Writes the results in the form of Jest's JSON, one file entry for each test. */
module.exports = function report(runner: EventEmitter): void {
  const testResults: object[] = [];
  const record = (status: string) => (test: MochaRunnable, error?: Error) => {
    const { type, title, file = "" } = test;
    const message = error?.stack ?? error?.message;
    const ancestorTitles = [test.fullTitle().slice(0, -title.length).trim()];
    const assertionResults =
      type === "hook" ? [] : [{ ancestorTitles, title, status, failureMessages: message ? [message] : [] }];
    testResults.push({ name: file, status, assertionResults });
    if (status === "failed") console.log(`Failed: ${test.fullTitle()}\n${message}\n`);
  };
  runner.on("pass", record("passed")).on("fail", record("failed")).on("pending", record("pending"));
  // Mocha may be told to exit as soon as its run ends.
  runner.on("end", () => writeFileSync(process.env.SUPERAGENT_MOCHA_REPORT ?? "", JSON.stringify({ testResults })));
};
