import type { ApiClient } from "../api/methods";
import type { OutputOffsets } from "../domain/sessions/running-output";
import { toOneLine } from "../lib/text";
import { stripControlCharacters, type TranscriptLine } from "./text/transcript";

/** Reads what a ticket's running commands print, a little further each time. */
export class OutputCursor {
  private offsets: OutputOffsets = {};
  private lastShown: string | undefined;

  constructor(
    private readonly client: Pick<ApiClient, "call">,
    private readonly ticket: string,
  ) {}

  async next(): Promise<TranscriptLine[]> {
    const running = await this.client.call("runningOutput", { ticket: this.ticket, offsets: this.offsets });
    this.offsets = Object.fromEntries(running.map(({ id, offset }) => [id, offset]));
    const lines: TranscriptLine[] = [];
    for (const { id, command, text } of running.filter((one) => one.text)) {
      if (id !== this.lastShown) lines.push({ tone: "call", text: `  $ ${toOneLine(command, 160)}` });
      this.lastShown = id;
      for (const line of stripControlCharacters(text).split("\n")) lines.push({ tone: "output", text: `  │ ${line}` });
    }
    return lines;
  }
}
