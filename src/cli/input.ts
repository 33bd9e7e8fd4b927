import { Refusal } from "../domain/refusal";
import { MAX_MESSAGE_LENGTH } from "../domain/trigger";

/** Reads only as much as it takes to know that the text is too long. */
export async function readInput(): Promise<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let text = "";
  try {
    for await (const bytes of process.stdin) {
      text += decoder.decode(bytes as Buffer, { stream: true });
      if (text.length > MAX_MESSAGE_LENGTH) return text;
    }
    return text + decoder.decode();
  } catch (cause) {
    throw new Refusal("Standard input is not UTF-8 text. Convert it, then try again.", { cause });
  }
}
