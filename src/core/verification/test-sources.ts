import type { TestOutcome } from "../../domain/verification/command-run";
import { isDocument, isTestFile } from "../../domain/verification/file-kinds";
import { escapeRegExp } from "../../lib/text";
import type { TreeStore } from "../../ports/tree-store";

/** The changed files that can hold tests, by path, as they are on the base and in the result. */
export interface TestSources {
  before: Map<string, string>;
  after: Map<string, string>;
}

const MAX_FILES = 500;
const RUST_TEST_ATTRIBUTE = /^\s*#\[[\w:]*test/;
/** A snapshot file repeats the tests' titles, but does not hold their source. */
const SNAPSHOT_FILE = /\.snap$/;

export async function readTestSources(trees: TreeStore, base: string, tree: string): Promise<TestSources> {
  const sources: TestSources = { before: new Map(), after: new Map() };
  // Rust keeps tests beside the code that they test.
  const files = (await trees.listChanges(base, tree)).filter(
    ({ path }) => (isTestFile(path) || path.endsWith(".rs")) && !isDocument(path) && !SNAPSHOT_FILE.test(path),
  );
  for (const { path, change } of files.slice(0, MAX_FILES)) {
    if (change !== "added") sources.before.set(path, (await trees.readFile(base, path)) ?? "");
    if (change !== "deleted") sources.after.set(path, (await trees.readFile(tree, path)) ?? "");
  }
  return sources;
}

/** Returns a test's source as lines with no white space, or undefined if none of the files has it. */
export function findTestSource({ title, file }: TestOutcome, files: Map<string, string>): string[] | undefined {
  // If a whole script is one test, its title is its path.
  const script = files.get(title);
  if (script !== undefined) return stripWhitespace(script.split("\n"));
  const candidates = [...files].filter(([path, text]) => path.includes(file ?? "") && text.includes(title));
  const name = escapeRegExp(title);
  const declarations = [
    `\\b(def|func|fn|fun|void|function) +\`?${name}\`? *[(<]`,
    `(["'\`])${name}\\1`,
    `["'\`].*(?<!\\w)${name}(?!\\w).*["'\`]`,
  ];
  for (const pattern of declarations.map((text) => new RegExp(text))) {
    const found = candidates.flatMap(([path, text]) =>
      findBlocks(pattern, text).filter(
        (block) => isTestFile(path) || block.some((line) => RUST_TEST_ATTRIBUTE.test(line)),
      ),
    );
    if (found.length > 0) return stripWhitespace(found.flat());
  }
  return undefined;
}

/** A test whose source cannot be found counts as changed if its file has changed. */
export function isTestChanged(test: TestOutcome, { before, after }: TestSources): boolean {
  const source = findTestSource(test, before);
  if (source) return source.join("") !== findTestSource(test, after)?.join("");
  const { file } = test;
  return file !== undefined && [...before.keys()].some((path) => path.includes(file));
}

/** Returns the lines of each block that starts at a match, with any decorators above it. Indentation ends a block. */
function findBlocks(pattern: RegExp, text: string): string[][] {
  const lines = text.split("\n");
  const indentOf = (index: number): number => lines[index]?.search(/\S/) ?? 0;
  const matches = (expression: RegExp, index: number): boolean => expression.test(lines[index] ?? "");
  return lines.flatMap((line, start) => {
    if (!pattern.test(line)) return [];
    const isInside = (index: number): boolean => indentOf(index) === -1 || indentOf(index) > indentOf(start);
    let first = start;
    for (let index = start - 1; index >= 0 && (isInside(index) || matches(/^\s*[@#)\]]/, index)); index--)
      if (!isInside(index) && matches(/^\s*(@|#\[)/, index)) first = index;
    let end = start + 1;
    // A signature may close, or a brace open, on a line of its own at the block's indentation.
    while (end < lines.length && (isInside(end) || matches(/^\s*(\{\s*$|\).*[:{]\s*$)/, end))) end++;
    return [lines.slice(first, end)];
  });
}

function stripWhitespace(lines: string[]): string[] {
  return lines.map((line) => line.replace(/\s+/g, "")).filter(Boolean);
}
