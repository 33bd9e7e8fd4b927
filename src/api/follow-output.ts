import type { OutputOffsets } from "../domain/running-output";
import { oneLine } from "../domain/text";
import type { Client } from "./table";
import { type Line, printable } from "./transcript";

/** Reads what a ticket's running commands print, a little further each time. */
export class OutputCursor {
  private offsets: OutputOffsets = {};
  private lastShown: string | undefined;

  constructor(
    private readonly client: Pick<Client, "call">,
    private readonly ticket: string,
  ) {}

  async next(): Promise<Line[]> {
    const running = await this.client.call("runningOutput", { ticket: this.ticket, offsets: this.offsets });
    this.offsets = Object.fromEntries(running.map(({ id, offset }) => [id, offset]));
    const lines: Line[] = [];
    for (const { id, command, text } of running.filter((one) => one.text)) {
      if (id !== this.lastShown) lines.push({ tone: "call", text: `  $ ${oneLine(command, 160)}` });
      this.lastShown = id;
      for (const line of printable(text).split("\n")) lines.push({ tone: "output", text: `  │ ${line}` });
    }
    return lines;
  }
}
