import type { ApiClient } from "../api/methods";
import type { OutputOffsets } from "../domain/sessions/running-output";
import { toOneLine } from "../lib/text";
import { stripControlCharacters, type TranscriptLine } from "./text/transcript";

/** Each call of `next` returns what a ticket's running commands have printed since the last call. */
export class OutputCursor {
  private offsets: OutputOffsets = {};
  private lastJobShown: string | undefined;

  constructor(
    private readonly client: Pick<ApiClient, "call">,
    private readonly ticket: string,
  ) {}

  async next(): Promise<TranscriptLine[]> {
    const running = await this.client.call("runningOutput", { ticket: this.ticket, offsets: this.offsets });
    this.offsets = Object.fromEntries(running.map(({ id, offset }) => [id, offset]));
    const lines: TranscriptLine[] = [];
    for (const { id, command, text } of running.filter((output) => output.text)) {
      if (id !== this.lastJobShown) lines.push({ tone: "call", text: `  $ ${toOneLine(command, 160)}` });
      this.lastJobShown = id;
      for (const line of stripControlCharacters(text).split("\n")) lines.push({ tone: "output", text: `  │ ${line}` });
    }
    return lines;
  }
}
