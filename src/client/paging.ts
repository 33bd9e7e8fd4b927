import type { ApiClient, MethodInput, MethodOutput } from "../api/methods";
import type { SessionRecord } from "../domain/sessions/entry";

/** Reads a session onwards from a position, or else from its last entries. */
export class SessionCursor {
  constructor(
    private readonly client: ApiClient,
    private readonly ticket: string,
    private from?: number,
    private readonly subAgent?: string,
  ) {}

  async next(): Promise<SessionRecord[]> {
    const entries: SessionRecord[] = [];
    for (;;) {
      const page = await this.client.call("session", {
        ticket: this.ticket,
        subAgent: this.subAgent,
        from: this.from,
        limit: 100,
      });
      entries.push(...page.entries);
      this.from = page.from + page.entries.length;
      if (this.from >= page.length) return entries;
    }
  }
}

type PagedMethod = "triggers" | "evaluations" | "tickets" | "replies";

/** A whole list, oldest first. */
export async function listAllRows<N extends PagedMethod>(client: ApiClient, name: N): Promise<MethodOutput<N>["rows"]> {
  const pages: unknown[][] = [];
  for (let before: number | null | undefined; before !== null;) {
    const page: MethodOutput<PagedMethod> = await client.call<PagedMethod>(name, {
      before,
    } satisfies MethodInput<PagedMethod>);
    pages.unshift(page.rows);
    before = page.older;
  }
  return pages.flat() as MethodOutput<N>["rows"];
}
