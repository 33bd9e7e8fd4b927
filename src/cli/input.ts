import { MAX_MESSAGE_LENGTH } from "../domain/messages/trigger";
import { UserError } from "../lib/errors";

/** Reads only as much as it takes to know that the text is too long. */
export async function readStandardInput(): Promise<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let text = "";
  try {
    for await (const bytes of process.stdin) {
      text += decoder.decode(bytes as Buffer, { stream: true });
      if (text.length > MAX_MESSAGE_LENGTH) return text;
    }
    return text + decoder.decode();
  } catch (cause) {
    throw new UserError("Standard input is not UTF-8 text. Convert it, then try again.", { cause });
  }
}
