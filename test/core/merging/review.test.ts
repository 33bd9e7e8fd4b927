import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { renderDiffSide } from "../../../src/client/text/diff-side";
import { formatInEnglish } from "../../../src/client/text/translate";
import { call } from "../../support/endpoint";
import { git, writeFiles } from "../../support/repository";
import { NEW } from "../../support/runtime";
import { openShop } from "./fixtures";

const side = (text, mode) => ({ bytes: Buffer.from(text, "latin1"), mode });

test.each([
  ["a binary of the same size", side("\0a"), side("\0b"), "A binary file of 2 bytes"],
  ["a mode", side("a\n", "100644"), side("a\n", "100755"), "a\n[Executable]"],
  ["a link in a file's place", side("a", "100644"), side("a", "120000"), "[A symbolic link]"],
  ["line endings", side("a\n"), side("a\r\n"), "[Line endings: CRLF]"],
  ["a byte order mark", side("a\n"), side("\xef\xbb\xbfa\n"), "[With a byte order mark]"],
  ["Latin-1 letters", side("\xe9\n"), side("\xe8\n"), "[Not UTF-8"],
  ["indentation", side("a\n"), side("  a\n"), "[Only white space differs"],
])("Review shows a change of %s", (_what, base, result, shown) => {
  const [before, after] = [
    renderDiffSide(formatInEnglish, base, result),
    renderDiffSide(formatInEnglish, result, base),
  ];
  expect(after).toContain(shown);
  expect(after.split("\n").at(-1)).not.toBe(before.split("\n").at(-1));
});

test("Review adds nothing to an ordinary change", () => {
  expect(renderDiffSide(formatInEnglish, side("b\r\n"), side("a\r\n"))).toBe("b\r\n");
});

test.skipIf(process.platform === "win32")("a result knows its renames and modes", async () => {
  const app = await openShop({
    scripts: { Move: [call("start", { command: "mv door.txt gate.txt; chmod +x mine.txt" })] },
  });
  const { id } = await app.ticket("Move", NEW);
  const lines = { added: 0, removed: 0 };
  expect((await app.call("results", { ticket: id }))[0].files).toEqual([
    { path: "door.txt", change: "deleted", lines },
    { path: "gate.txt", change: "added", renamedFrom: "door.txt", lines },
    { path: "mine.txt", change: "modified", modes: { base: "100644", result: "100755" }, lines },
  ]);
});

test("tickets that git could not compare say so, and are compared again", async () => {
  const app = await openShop();
  const { evidence } = await app.ticket("Red", NEW);
  await app.ticket("Blue", NEW);
  const text = `${git(app.repo, "show", `${evidence.commit}:door.txt`)}\n`;
  const blob = git(app.repo, "rev-parse", `${evidence.commit}:door.txt`);
  rmSync(join(app.repo, ".git/objects", blob.slice(0, 2), blob.slice(2)));
  expect(await app.call("conflicts")).toMatchObject([
    { files: ["door.txt"], problem: "Git could not read their commits." },
  ]);
  writeFiles(app.repo, { "copy.txt": text });
  git(app.repo, "hash-object", "-w", "copy.txt");
  expect((await app.call("conflicts")).map(({ files, problem }) => [files, problem])).toEqual([
    [["door.txt"], undefined],
  ]);
});
