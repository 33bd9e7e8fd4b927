import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

test("each link and picture of the packaged README is one that VS Code can follow", () => {
  const read =
    "import sys, zipfile; sys.stdout.buffer.write(zipfile.ZipFile('superagent.vsix').read('extension/readme.md'))";
  const readme = execFileSync("python3", ["-c", read], { encoding: "utf8" }).replace(/^```[^]*?^```/gm, "");
  const targets = [...readme.matchAll(/\]\(([^)\s]+)\)/g)].map(([, target]) => target);
  const isReachable = (target) =>
    target.startsWith("https://") || readme.includes(`<a id="${target.replace(/^#/, "")}">`);
  expect(targets.length).toBeGreaterThan(20);
  expect(targets.filter((target) => !isReachable(target))).toEqual([]);
});
