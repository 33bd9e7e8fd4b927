import * as z from "zod";
import { joinParagraphs, toCodeBlock } from "../../../lib/text";

const text = z.string().optional();
const PostElement = z.object({ tag: z.string(), text, href: text, user_id: text, image_key: text });
const PostRows = z.array(z.array(PostElement));
const MessageContent = z.object({ text, title: text, image_key: text, file_name: text, content: PostRows.optional() });

/** Reads a text, a rich post, a picture or a file. A mention stays as its placeholder, such as `@_user_1`. */
export function parseFeishuContent(json: string): { text: string; pictureKeys: string[] } {
  // The content of a recalled or a merged message is a bare sentence, not JSON.
  const parsed: unknown = json.startsWith("{") ? JSON.parse(json) : {};
  const { text, title, image_key, file_name, content: rows = [] } = MessageContent.safeParse(parsed).data ?? {};
  const post = rows.map((row) => row.map(elementToText).join("")).join("\n");
  const inlineKeys = rows.flat().map((element) => element.tag === "img" && element.image_key);
  return {
    text: joinParagraphs(title, text, post, image_key && "[picture]", file_name && `[file: ${file_name}]`),
    pictureKeys: [image_key, ...inlineKeys].flatMap((key) => key || []),
  };
}

export interface FeishuReply {
  msg_type: "text" | "post";
  content: string;
}

/** Only a rich post can have both a text and pictures. It must name a language, which readers of any other see too. */
export function formatFeishuReply(text: string, pictureKeys: string[]): FeishuReply {
  if (pictureKeys.length === 0) return { msg_type: "text", content: JSON.stringify({ text }) };
  const rows = [[{ tag: "text", text }], ...pictureKeys.map((image_key) => [{ tag: "img", image_key }])];
  return { msg_type: "post", content: JSON.stringify({ zh_cn: { content: rows } }) };
}

function elementToText({ tag, text = "", href, user_id = "" }: z.infer<typeof PostElement>): string {
  if (tag === "at") return user_id.startsWith("@") ? user_id : `@${user_id}`;
  if (tag === "a") return href === text ? text : `${text} (${href})`;
  if (tag === "img") return "[picture]";
  return tag === "code_block" ? toCodeBlock(text) : text;
}
