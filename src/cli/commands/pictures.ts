import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { PICTURE_KINDS } from "../../client/text/pages";
import { describePage } from "../../client/text/result-lines";
import { getErrorMessage, UserError } from "../../lib/errors";
import type { CliApiHandler } from "../command";
import { pickFields } from "../json";

/** The files' names are made here, since a team's device chooses the names that are stored. */
export const handlePictures: CliApiHandler<{ out?: string }> = async ({ client, flags }, ticket) => {
  const pages = (await client.call("summary", { ticket }))?.evidence.pages ?? [];
  if (pages.length === 0) return { json: [], text: "This ticket's latest result has no pictures." };
  const folder = await makeFolder(flags.out);
  const [json, lines] = [[] as object[], [] as string[]];
  for (const [index, page] of pages.entries()) {
    const paths: Record<string, string> = {};
    for (const kind of PICTURE_KINDS) {
      if (!page[kind]) continue;
      const bytes = Buffer.from(await client.call("attachment", { id: page[kind].id }), "base64");
      paths[kind] = join(folder, `page-${index + 1}-${kind}.png`);
      await writeFile(paths[kind], bytes, { mode: 0o600 });
    }
    json.push({ ...pickFields(page, "name", "steps", "change", "flow", "newErrors", "problems"), paths });
    lines.push(describePage(page), ...Object.values(paths).map((path) => `  ${path}`));
  }
  return { json, text: lines.join("\n") };
};

async function makeFolder(chosen: string | undefined): Promise<string> {
  if (chosen === undefined) return mkdtemp(join(tmpdir(), "superagent-pictures-"));
  await mkdir(chosen, { recursive: true }).catch((error: unknown) => {
    throw new UserError(`The pictures cannot go to ${chosen}: ${getErrorMessage(error)}`);
  });
  return resolve(chosen);
}
