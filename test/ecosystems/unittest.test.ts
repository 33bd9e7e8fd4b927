import { expect, test } from "vitest";
import { names, work } from "../support/calculator";
import { write } from "../support/endpoint";

test("tests are read from Python's unittest, whatever they print", async () => {
  const cases = (...all) =>
    `import unittest\nfrom sums import twice\n\nclass Sums(unittest.TestCase):\n${all.map(([name, line]) => `    def ${name}(self):\n        ${line}\n`).join("\n")}`;
  const old = [
    ["test_talks", 'print("FAIL", flush=True)'],
    ["test_rounds", 'print("ok", flush=True); self.fail()'],
  ];
  const files = {
    ".gitignore": "__pycache__\n",
    "sums.py": "twice = lambda a: a + 2\n",
    "test_sums.py": cases(...old),
  };
  const steps = [
    write("sums.py", "twice = lambda a: a * 2\n"),
    write("test_sums.py", cases(...old, ["test_twice", "self.assertEqual(twice(5), 10)"])),
  ];
  expect((await work(steps, { files, verify: "python3 -m unittest" })).evidence).toMatchObject({
    provenBy: names("test_sums.Sums > test_twice"),
    redBefore: names("test_sums.Sums > test_rounds"),
  });
});
