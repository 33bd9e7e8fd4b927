import * as z from "zod";
import type { Recipe } from "../../../domain/project";
import { shellQuote } from "../../../domain/text";
import type { ListedFiles } from "./files";
import { isInstalled } from "./installed";

const table = z.record(z.string(), z.unknown()).catch({});
const Pyproject = z.object({
  project: z.object({ "optional-dependencies": table }).optional(),
  "build-system": z.unknown().optional(),
  "dependency-groups": table,
  tool: z.object({ poetry: z.object({ group: table, extras: table }).optional() }).optional(),
});

const FOR_TESTS = /^(tests?|testing)$/;
const FOR_DEVELOPMENT = /^dev(elop(ment)?)?$/;
const REQUIREMENTS =
  /^(requirements([-_.](dev|tests?|testing))?|(dev|tests?)[-_]requirements|requirements\/(base|dev|tests?)|tests?\/requirements)\.txt$/;
const PYTHON = process.platform === "win32" ? ".venv/Scripts/python" : ".venv/bin/python";

/** Before Python 3.13, nothing tells git to ignore a new environment. */
export const MAKE_VENV = ["python3 -m venv .venv", "echo '*' > .venv/.gitignore"];
export const ACTIVATE = ". .venv/bin/activate";

export async function pythonRecipes(files: ListedFiles): Promise<Recipe[]> {
  const requirements = files.paths.filter((path) => REQUIREMENTS.test(path));
  const legacy = `${await files.read("setup.py")}\n${await files.read("setup.cfg")}`;
  if (!files.has("pyproject.toml") && !files.has("setup.py") && !files.has("setup.cfg") && requirements.length === 0)
    return [];
  const pyproject = await parsePyproject(await files.read("pyproject.toml"));
  const poetry = pyproject.tool?.poetry;
  const legacyExtras = /extras_require/.test(legacy)
    ? [...legacy.matchAll(/^\s*["']?(\w+)["']?\s*[:=]|["'](\w+)["']\s*:/gm)].map(([, a, b]) => a ?? b ?? "")
    : [];
  const extras = forTests([
    ...Object.keys({ ...pyproject.project?.["optional-dependencies"], ...poetry?.extras }),
    ...legacyExtras,
  ]);
  const groups = forTests(Object.keys(pyproject["dependency-groups"]));
  const flags = (flag: string, names: string[]): string => names.map((name) => ` ${flag} ${shellQuote(name)}`).join("");
  const installs: string[][] = [];

  if (files.has("uv.lock")) installs.push([`uv sync --frozen${flags("--extra", extras)}${flags("--group", groups)}`]);
  const isPackage = pyproject.project !== undefined || pyproject["build-system"] !== undefined || files.has("setup.py");
  const own = isPackage ? ` -e ${shellQuote(extras.length > 0 ? `.[${extras.join(",")}]` : ".")}` : "";
  const packages = `${own}${flags("-r", requirements)}${flags("--group", groups)} pytest`;
  if (isInstalled("uv")) installs.push(["uv venv --allow-existing", `uv pip install${packages}`]);
  installs.push([
    ...MAKE_VENV,
    // pip knows dependency groups from version 25.1 on.
    ...(groups.length > 0 ? [`${PYTHON} -m pip install --upgrade pip`] : []),
    `${PYTHON} -m pip install${packages}`,
  ]);

  const withPoetry = `poetry install${flags("--extras", extras)}${flags("--with", forTests(Object.keys(poetry?.group ?? {})))}`;
  const make = /^test:/m.test((await files.read("Makefile")) ?? "") ? installs.slice(0, 1) : [];
  return [
    ...(poetry || files.has("poetry.lock") ? [{ setUp: [withPoetry], test: "poetry run pytest" }] : []),
    ...installs.map((setUp) => ({ setUp, test: `${PYTHON} -m pytest` })),
    ...make.map((setUp) => ({ setUp, test: `${ACTIVATE} && make test` })),
  ];
}

/** A set for development often brings linters and documentation tools too, so one for the tests alone is preferred. */
function forTests(names: string[]): string[] {
  const matching = (pattern: RegExp): string[] => [...new Set(names)].filter((name) => pattern.test(name));
  return matching(FOR_TESTS).length > 0 ? matching(FOR_TESTS) : matching(FOR_DEVELOPMENT);
}

/** A file that is no TOML counts as empty. Trying its recipes shows the installer's own error. */
async function parsePyproject(text = ""): Promise<z.infer<typeof Pyproject>> {
  const { parse } = await import("smol-toml");
  try {
    return Pyproject.parse(parse(text));
  } catch {
    return Pyproject.parse({});
  }
}
