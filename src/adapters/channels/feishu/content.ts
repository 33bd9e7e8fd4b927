import * as z from "zod";
import { paragraphs } from "../../../domain/report";
import { fenced } from "../../../domain/text";

const text = z.string().optional();
const Element = z.object({ tag: z.string(), text, href: text, user_id: text, image_key: text });
const Content = z.object({
  text,
  title: text,
  image_key: text,
  file_name: text,
  content: z.array(z.array(Element)).optional(),
});

/** What a text, a rich post, a picture or a file says. A mention stays as its placeholder, such as `@_user_1`. */
export function readContent(json: string): { text: string; pictures: string[] } {
  const { text, title, image_key, file_name, content: rows = [] } = Content.safeParse(parse(json)).data ?? {};
  const lines = rows.map((row) => row.map(spell).join("")).join("\n");
  return {
    text: paragraphs(title, text, lines, image_key && "[picture]", file_name && `[file: ${file_name}]`),
    pictures: [image_key, ...rows.flat().map((element) => element.tag === "img" && element.image_key)].flatMap(
      (key) => key || [],
    ),
  };
}

function spell({ tag, text = "", href, user_id = "" }: z.infer<typeof Element>): string {
  if (tag === "at") return user_id.startsWith("@") ? user_id : `@${user_id}`;
  if (tag === "a") return href === text ? text : `${text} (${href})`;
  if (tag === "img") return "[picture]";
  return tag === "code_block" ? fenced(text) : text;
}

/** The content of a recalled or a merged message is a bare sentence. */
function parse(json: string): unknown {
  return json.startsWith("{") ? JSON.parse(json) : {};
}
