import { readdirSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { readText } from "../support/repository";

/** The first argument of every call of `t`. */
function messagesIn(path) {
  const found = [];
  const visit = (node) => {
    if (ts.isCallExpression(node) && node.expression.text === "t") found.push(node.arguments[0].text);
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(path, readText(path), ts.ScriptTarget.Latest));
  return found;
}

const messages = ["src/extension", "src/client/text", "webview-ui"]
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  .filter((path) => /\.tsx?$/.test(path))
  .flatMap(messagesIn);

/** What a translation must keep: placeholders, code and links to commands. */
const fixedParts = (texts) =>
  Object.fromEntries(
    Object.entries(texts).map(([key, text]) => [key, (text.match(/\{\d\}|`[^`]*`|\(command:[\w.]+\)/g) ?? []).sort()]),
  );

test.each(["zh-cn", "ja"])("%s has every text and no other, each with its placeholders", (language) => {
  const read = (path) => fixedParts(JSON.parse(readText(path)));
  expect(read(`media/l10n/bundle.l10n.${language}.json`)).toEqual(
    fixedParts(Object.fromEntries(messages.map((text) => [text, text]))),
  );
  expect(read(`package.nls.${language}.json`)).toEqual(read("package.nls.json"));
});
