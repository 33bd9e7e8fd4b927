import * as z from "zod";
import { joinParagraphs, toCodeBlock } from "../../../lib/text";

const text = z.string().optional();
const FeishuElement = z.object({ tag: z.string(), text, href: text, user_id: text, image_key: text });
const FeishuContent = z.object({
  text,
  title: text,
  image_key: text,
  file_name: text,
  content: z.array(z.array(FeishuElement)).optional(),
});

/** What a text, a rich post, a picture or a file says. A mention stays as its placeholder, such as `@_user_1`. */
export function parseFeishuContent(json: string): { text: string; pictures: string[] } {
  const { text, title, image_key, file_name, content: rows = [] } = FeishuContent.safeParse(parse(json)).data ?? {};
  const lines = rows.map((row) => row.map(elementToText).join("")).join("\n");
  return {
    text: joinParagraphs(title, text, lines, image_key && "[picture]", file_name && `[file: ${file_name}]`),
    pictures: [image_key, ...rows.flat().map((element) => element.tag === "img" && element.image_key)].flatMap(
      (key) => key || [],
    ),
  };
}

function elementToText({ tag, text = "", href, user_id = "" }: z.infer<typeof FeishuElement>): string {
  if (tag === "at") return user_id.startsWith("@") ? user_id : `@${user_id}`;
  if (tag === "a") return href === text ? text : `${text} (${href})`;
  if (tag === "img") return "[picture]";
  return tag === "code_block" ? toCodeBlock(text) : text;
}

/** The content of a recalled or a merged message is a bare sentence. */
function parse(json: string): unknown {
  return json.startsWith("{") ? JSON.parse(json) : {};
}
