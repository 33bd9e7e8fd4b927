import { expect, test } from "vitest";
import { editTextFile } from "../../../src/adapters/executor/file-tools";
import { readText, scratchFolder, writeFiles } from "../../support/repository";

async function refusalOf(content, old) {
  const folder = scratchFolder();
  writeFiles(folder, { "a.txt": content });
  const error = await editTextFile(folder, { path: "a.txt", old, new: "new" }).catch((reason) => reason);
  expect(readText(folder, "a.txt")).toBe(content);
  return error.message;
}

test.each([
  ["curly quotes", "say(“it’s”);", `say("it's")`, ""],
  ["a no-break space", "10\u00a0kg", "10 kg", "U+00A0"],
  ["other indentation", "\tif (a)\n\t\tb();", "  if (a)\n    b();", "tab"],
  ["Chinese punctuation", "你好，世界", "你好,世界", ""],
])("an edit that misses %s changes nothing, and is shown the file's text", async (_name, text, old, named) => {
  const message = await refusalOf(`first\r\n\r\n${text}\r\nlast\r\n`, old);
  expect(message).toContain("at line 3");
  expect(message).toContain(named);
  expect(message.split("copy it exactly:\n")[1]).toBe(text);
});

test.each(["total = 2", "\t"])("%j is near to nothing", async (old) => {
  expect(await refusalOf("total = 1\n", old)).toContain("Read the file");
});
