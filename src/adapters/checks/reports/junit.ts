import type { TestReport } from "./report";

type JunitTag = "testsuites" | "testsuite" | "testcase" | "failure" | "error" | "skipped";

/** An element as fast-xml-parser returns it here: each kind of child is a list, and attributes are under `@`. */
type JunitElement = Partial<Record<JunitTag, JunitElement[]>> & {
  "@"?: Partial<Record<string, string>>;
  "#text"?: string;
};

/** pytest starts its message like this when an error kept a test from running. */
const NEVER_RAN = /^(collection failure|failed on setup)/;

/** Parses JUnit's XML, as pytest, Maven and Gradle write it. */
export async function parseJunitXml(xml: string): Promise<TestReport | undefined> {
  if (!xml.includes("<testsuite")) return undefined;
  const { XMLParser } = await import("fast-xml-parser");
  const root = new XMLParser({
    ignoreAttributes: false,
    attributesGroupName: "@",
    attributeNamePrefix: "",
    alwaysCreateTextNode: true,
    parseTagValue: false,
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- The only option that decodes `&#10;` with no further package.
    htmlEntities: true,
    isArray: (name, _path, _isLeaf, isAttribute) => !isAttribute && name !== "@",
  }).parse(xml) as JunitElement;
  const report: TestReport = { tests: [], errors: [] };
  for (const test of collectTestCases(root)) {
    const { name: label = "", classname: suite = "", file } = test["@"] ?? {};
    const [problem] = [...(test.failure ?? []), ...(test.error ?? [])];
    const summary = problem?.["@"]?.message ?? "";
    // Surefire reports a class whose set-up has failed as a test with no name, or with the class's name.
    if (problem && (NEVER_RAN.test(summary) || ["", suite, "initializationError"].includes(label))) {
      report.errors.push([suite, label].filter(Boolean).join(" > "));
      continue;
    }
    const statusWithoutProblem = test.skipped ? "skipped" : "passed";
    report.tests.push({
      suite,
      label,
      // The title leaves out the arguments of a parameterized test.
      title: /^[\p{L}_$][\p{L}\p{N}_$ ]*(?=[[({])/u.exec(label)?.[0] ?? label,
      file: file ?? suite.split(/[.$]/).find((part) => /^[A-Z]/.test(part)),
      status: problem ? "failed" : statusWithoutProblem,
      message: problem && [problem["@"]?.type, summary, problem["#text"]].filter(Boolean).join("\n"),
    });
  }
  return report;
}

function collectTestCases({ testsuites = [], testsuite = [], testcase = [] }: JunitElement): JunitElement[] {
  return [...testcase, ...[...testsuites, ...testsuite].flatMap(collectTestCases)];
}
