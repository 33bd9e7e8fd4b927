import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";

const read = (path) => readFileSync(path, "utf8");

function listSources(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return ["node_modules", "dist"].includes(entry.name) ? [] : listSources(path);
    return /\.tsx?$/.test(path) ? [path] : [];
  });
}

test("no two source files declare a type, an interface or a class of the same name", () => {
  const names = [...listSources("src"), ...listSources("webview-ui")].flatMap((path) =>
    [...read(path).matchAll(/^(?:export )?(?:type|interface|class) (\w+)/gm)].map(([, name]) => name),
  );
  expect(names).toContain("Ticket");
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});

test("every file and folder that the contributors' pages name exists", () => {
  const pages = read("docs/architecture.md") + read("docs/development.md");
  const paths = [...pages.matchAll(/`([\w-]+\/(?:[\w./-]*(?:\/|\.\w+))?)`/g)].map(([, path]) => path);
  expect(paths).toContain("core/worker/advance.ts");
  expect(paths.filter((path) => path !== "dist/" && !existsSync(path) && !existsSync(join("src", path)))).toEqual([]);
});
