import { posix } from "node:path";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { isLockfile, isManifest } from "../../domain/verification/file-kinds";
import { toOneLine } from "../../lib/text";
import type { TreeStore } from "../../ports/tree-store";

/** A package's name, and what the manifest asks of it: a version, an address or a table of options. */
type Package = [name: string, wanted: string];
type ManifestReader = (text: string) => Package[] | Promise<Package[]>;

const MAX_CHANGE_CHARS = 200;
/** In JSON and TOML, keys such as `devDependencies`, `build-dependencies` and `dependency-groups` hold packages. */
const PACKAGES_KEY = /dependencies$|^(dependency-groups|require|require-dev|requires|overrides|resolutions)$/i;
const REQUIREMENT = /^\s*([\w.-]+)(.*)/;

const READERS: [name: RegExp, read: ManifestReader][] = [
  [/\.json$/, (text) => findPackages(JSON.parse(text))],
  [/\.toml$/, async (text) => findPackages((await import("smol-toml")).parse(text))],
  [/\.txt$/, (text) => parseRequirements(text.replace(/(^|\s)#.*|\\$/gm, "").split("\n"))],
  [/^go\.mod$/, (text) => [...text.matchAll(/^(?:require)?[ \t]+(\S+) (v\S+)/gm)].map(toPackage)],
];

/** Adds to each changed manifest the packages that it adds, removes or changes, if its format can be read. */
export async function addPackageChanges(
  trees: TreeStore,
  { from, to, files }: { from: string; to: string; files: ChangedFile[] },
): Promise<ChangedFile[]> {
  const described: ChangedFile[] = [];
  for (const file of files) {
    const { path } = file;
    const read =
      isManifest(path) && !isLockfile(path) && READERS.find(([name]) => name.test(posix.basename(path)))?.[1];
    const readSide = async (tree: string, reader: ManifestReader): Promise<Package[]> => {
      const text = await trees.readFile(tree, path);
      return text === undefined ? [] : reader(text);
    };
    // A manifest that cannot be parsed is still named as a risk, without its packages.
    const sides = read && (await Promise.all([readSide(from, read), readSide(to, read)]).catch(() => undefined));
    described.push(sides ? { ...file, packages: describeChanges(...sides) } : file);
  }
  return described;
}

function describeChanges(before: Package[], after: Package[]): string[] {
  const [old, now] = [groupByName(before), groupByName(after)];
  return [...new Set([...now.keys(), ...old.keys()])]
    .filter((name) => old.get(name) !== now.get(name))
    .map((name) => {
      if (!old.has(name)) return `+ ${name} ${now.get(name)}`;
      return now.has(name) ? `${name} ${old.get(name) || "*"} → ${now.get(name) || "*"}` : `- ${name}`;
    })
    .map((change) => toOneLine(change, MAX_CHANGE_CHARS));
}

/** A manifest can ask for one package in several sections, and a change in any of them counts. */
function groupByName(packages: Package[]): Map<string, string> {
  const groups = new Map<string, Set<string>>();
  for (const [name, wanted] of packages) groups.set(name, (groups.get(name) ?? new Set<string>()).add(wanted));
  return new Map([...groups].map(([name, wanted]) => [name, [...wanted].sort().join(", ")]));
}

function findPackages(value: unknown): Package[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, part]) =>
    PACKAGES_KEY.test(key) ? readSection(part) : findPackages(part),
  );
}

/** A section is a list of Python's requirements, a table of such lists, or a table of packages. */
function readSection(section: unknown): Package[] {
  if (Array.isArray(section)) return parseRequirements(section.filter((item) => typeof item === "string"));
  return Object.entries(section ?? {}).flatMap(([name, wanted]): Package[] => {
    if (Array.isArray(wanted)) return readSection(wanted);
    return [[name, typeof wanted === "string" ? wanted : JSON.stringify(wanted)]];
  });
}

function parseRequirements(lines: string[]): Package[] {
  const matches = lines.map((line) => REQUIREMENT.exec(line)).filter((match) => match !== null);
  return matches.map(toPackage).filter(([name]) => name !== "--hash");
}

function toPackage([, name = "", wanted = ""]: RegExpExecArray): Package {
  return [name, wanted.trim()];
}
