import { expect, test } from "vitest";
import { findRuleRefusal } from "../../../src/domain/merging/landing-rule";
import { matchesPattern, PathPattern } from "../../../src/domain/merging/rule-patterns";

const RULE = { by: "ada", at: 5, checkout: "here", branch: "main", maxLines: 10, patterns: ["**"] };
const file = (path, added = 1) => ({ path, change: "modified", lines: { added, removed: 0 } });
const judge = ({ rule, subject, ...result }) =>
  findRuleRefusal(
    { ...RULE, ...rule },
    {
      interventions: [],
      waitsForAnother: false,
      ...subject,
      result: {
        at: 5,
        base: { kind: "commit", branch: "main" },
        files: [file("docs/a.md", 10)],
        evidence: { label: "verified" },
        review: { verdict: "approve" },
        ...result,
      },
    },
  );

test.each([
  [undefined, {}],
  [undefined, { subject: { authors: ["ada"], interventions: ["returned"] } }],
  ["colleague", { subject: { authors: ["ada", "other"] } }],
  ["colleague", { rule: { by: "user" }, subject: { authors: ["user"] } }],
  ["branch", { base: { kind: "commit", branch: "release" } }],
  ["earlier", { at: 4 }],
  ["paths", { rule: { patterns: ["docs/**"] }, files: [file("docs/a.md"), file("Docs/b.md")] }],
  ["stranger", { subject: { outsider: "stranger" } }],
  ["quoted", { subject: { outsider: "quoted" } }],
  ["handled", { subject: { interventions: ["undone"] } }],
  ["unverified", { evidence: { label: "unchecked" } }],
  ["unverified", { evidence: { label: "verified", uncommitted: { count: 1, names: ["a"] } } }],
  ["unapproved", { review: undefined }],
  ["unapproved", { review: { verdict: "escalate" } }],
  ["uncounted", { files: [{ path: "docs/a.png", change: "added" }] }],
  ["uncounted", { files: [{ ...file("docs/a.sh"), modes: { base: "100644", result: "100755" } }] }],
  ["size", { files: [file("docs/a.md", 10), file("docs/empty.md", 0)] }],
  ["dependency", { subject: { waitsForAnother: true } }],
])("the refusal is %s for %j", (refusal, change) => expect(judge(change)).toBe(refusal));

test.each([
  ".GitHub/Workflows/ci.yml",
  "docs/.husky/pre-commit",
  ".VSCode/Settings.json",
  ".v\u017fcode/settings.json",
  ".vs\u200ccode/tasks.json",
  ".vscode./settings.json ",
  "docs/AGENTS.md",
])("no pattern lets %j land", (path) => expect(judge({ files: [file(path)] })).toBe("sensitive"));

test("a pattern means what it means to git, and one that could match nothing is refused", () => {
  const paths = ["a.md", "docs/a.md", "docs/.b/c.txt", "docs-old/a.md"];
  const match = (pattern) => paths.filter((path) => matchesPattern(path, pattern));
  expect(["docs", "docs/**", "*.md", "docs/*"].map(match)).toEqual([
    ["docs/a.md", "docs/.b/c.txt"],
    ["docs/a.md", "docs/.b/c.txt"],
    ["a.md"],
    ["docs/a.md"],
  ]);
  const unusable = [" ", "/docs", "./docs", "docs/../src", "docs\\a", "!docs", "*.{md,txt}"];
  expect(unusable.filter((pattern) => PathPattern.safeParse(pattern).success)).toEqual([]);
});
