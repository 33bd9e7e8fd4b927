import { join } from "node:path";
import { expect, test } from "vitest";
import { exportStore } from "../../../src/client/export";
import { call, calls, finish, write } from "../../support/endpoint";
import { commitFiles, git, readText, scratchFolder } from "../../support/repository";
import { NEW, to } from "../../support/runtime";
import { door, openShop } from "./fixtures";

const writeAll = (files) => [
  calls(...Object.entries(files).map(([path, content]) => ["write", { path, content }])),
  finish("Done."),
];
const paths = (files) => files.map(({ path }) => path);
const decode = (base64) => Buffer.from(base64, "base64").toString();

test("only the base says what is generated, and a manifest's packages are named", async () => {
  const manifest = (dependencies, devDependencies) => JSON.stringify({ dependencies, devDependencies });
  const app = await openShop({
    files: {
      ".gitattributes": "gen/** linguist-generated\nuv.lock -linguist-generated\n",
      "package.json": manifest({ kept: "1", raised: "1", dropped: "1" }),
      "pyproject.toml": '[project]\ndependencies = ["flask>=2"]\n',
      "go.mod": "module shop\n\nrequire (\n\ta.io/x v1.0.0\n)\n",
    },
    scripts: {
      Much: [
        call("start", { command: "mkdir gen && mv mine.txt gen/mine.txt" }),
        ...writeAll({
          ".gitattributes": "* linguist-generated\n",
          "sly.js": "a\nb\n",
          "gen/api.js": "x\n".repeat(500),
          "package-lock.json": "{}\n",
          "uv.lock": "a\n",
          "package.json": manifest({ kept: "1", raised: "2" }, { fresh: "^3" }),
          "pyproject.toml": '[project]\ndependencies = ["flask>=3"]\n',
          "go.mod": "module shop\n\nrequire a.io/x v1.0.0\nrequire b.io/y v2.0.0\n",
          "requirements.txt": "# Pinned\nidna==3.7 \\\n  --hash=sha256:00\n",
          "Cargo.toml": "[broken",
        }),
      ],
    },
  });
  const { files, folded, size, risks } = await app.call("summary", { ticket: (await app.ticket("Much", NEW)).id });
  expect(paths(folded)).toEqual(["gen/api.js", "package-lock.json"]);
  expect(paths(files)).toEqual(expect.arrayContaining(["sly.js", "gen/mine.txt", "uv.lock"]));
  expect(files.find(({ path }) => path === "sly.js").lines).toEqual({ added: 2, removed: 0 });
  expect(size).toEqual({ files: 9, added: 12, removed: 7, uncounted: 0 });
  expect(risks.map(({ kind, names }) => [kind, ...names])).toEqual([
    ["dependencies", "+ b.io/y v2.0.0", "raised 1 → 2", "+ fresh ^3", "- dropped", "flask >=2 → >=3", "+ idna ==3.7"],
    ["manifests", "Cargo.toml"],
  ]);
});

test("what is new since a person last looked leaves out what the base has gained, and outlasts reading it", async () => {
  const app = await openShop();
  const red = await app.ticket("Red", NEW);
  const input = { ticket: red.id };
  const look = async () => app.call("markSeen", { ...input, result: (await app.call("summary", input)).id });
  await look();
  expect(await app.call("changesSinceSeen", input)).toBeNull();

  commitFiles(app.repo, { "door.txt": door("white", "moved"), "new.txt": "" });
  const head = git(app.repo, "rev-parse", "HEAD");
  await app.call("update", { ...input, onto: { kind: "commit", commit: head, head, branch: "main" } });
  await app.rested(red);
  expect(await app.call("changesSinceSeen", input)).toMatchObject({ files: [], folded: [] });

  await app.ticket("Gloss", to(red));
  await look();
  await app.restart();
  const { files, since } = await app.call("changesSinceSeen", input);
  expect(files).toEqual([{ path: "gloss.txt", change: "added", lines: { added: 1, removed: 0 } }]);
  expect(decode(await app.call("patch", { ...input, since })).match(/^diff .*/gm)).toEqual([
    "diff --git a/gloss.txt b/gloss.txt",
  ]);
  expect(decode(await app.call("file", { ...input, since, side: "base", path: "door.txt" }))).toBe(
    door("red", "moved"),
  );
  expect(await app.call("decisions", input)).not.toContainEqual(expect.objectContaining({ action: "markSeen" }));

  await app.call("erase", input);
  await app.restart();
  await expect(app.call("changesSinceSeen", input)).rejects.toThrow("has been erased");
  const folder = join(scratchFolder(), "export");
  await exportStore(app.connection(), folder);
  expect(readText(folder, "journal.jsonl")).toContain(
    `{"type":"result.seen","ticket":"${red.id}","result":1,"by":"user"}`,
  );
});

test("a yes counts as a look, so a Worker's change after it is shown", async () => {
  const app = await openShop({ scripts: { Varnish: [write("varnish.txt", "thin"), finish("Varnished.")] } });
  const red = await app.ticket("Red", NEW);
  const landing = { ticket: red.id, commit: red.evidence.commit, branch: "main", checkout: "elsewhere" };
  await app.call("enqueue", { landings: [landing], head: git(app.repo, "rev-parse", "HEAD") });
  await app.ticket("Varnish", to(red));
  expect(paths((await app.call("changesSinceSeen", { ticket: red.id })).files)).toEqual(["varnish.txt"]);
});
