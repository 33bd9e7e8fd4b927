// Makes superagent.vsix. VS Code follows only https links in an extension's README, and shows only https pictures.
// With a `repository` in package.json, vsce points them there. With none, the README takes in the manual instead.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import { createVSIX } from "@vscode/vsce";

const { repository } = JSON.parse(readFileSync("package.json", "utf8"));
const pages = ["README.md", ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []))];

const anchor = (page, heading = "") => `${posix.basename(page, ".md").toLowerCase()}${heading && `--${heading}`}`;

/** The page with an anchor before each heading, its links turned into those, and no pictures. */
function selfContained(page) {
  const heading = (line, title) => {
    const name = title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} -]/gu, "")
      .replaceAll(" ", "-");
    return `<a id="${anchor(page, name)}"></a>\n\n${line}`;
  };
  const link = (whole, text, path, fragment) => {
    if (/^https:/.test(path)) return whole;
    const target = path ? posix.join(posix.dirname(page), path) : page;
    return pages.includes(target) ? `[${text}](#${anchor(target, fragment)})` : text;
  };
  const prose = (text) =>
    text
      .replace(/^!\[.*\n\n|^The screenshots .*\n\n/gm, "")
      .replace(/\[([^\]]+)\]\(([^)#\s]*)(?:#([^)\s]+))?\)/g, link)
      .replace(/^#{2,} (.+)/gm, heading);
  const parts = readFileSync(page, "utf8").split(/(^```[^]*?^```)/m);
  return `<a id="${anchor(page)}"></a>\n\n${parts.map((part, index) => (index % 2 ? part : prose(part))).join("")}`;
}

writeFileSync("dist/README.md", repository ? readFileSync("README.md") : pages.map(selfContained).join("\n"));
await createVSIX({
  packagePath: "superagent.vsix",
  readmePath: "dist/README.md",
  // The bundles hold all that the extension needs.
  dependencies: false,
  // The repository's address and the licence are for the project's owner to choose.
  allowMissingRepository: !repository,
  skipLicense: !["LICENSE", "LICENSE.md", "LICENSE.txt"].some((name) => existsSync(name)),
});
