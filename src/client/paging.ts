import type { ApiClient, MethodOutput } from "../api/methods";
import type { SessionRecord } from "../domain/sessions/entry";

/** Each call of `next` returns a session's new entries. Without `from`, the first call starts at the last page. */
export class SessionCursor {
  constructor(
    private readonly client: ApiClient,
    private readonly ticket: string,
    private from?: number,
    private readonly subAgent?: string,
  ) {}

  async next(): Promise<SessionRecord[]> {
    const { client, ticket, subAgent } = this;
    const entries: SessionRecord[] = [];
    for (;;) {
      const page = await client.call("session", { ticket, subAgent, from: this.from, limit: 100 });
      entries.push(...page.entries);
      this.from = page.from + page.entries.length;
      if (this.from >= page.length) return entries;
    }
  }
}

type PagedMethod = "triggers" | "evaluations" | "tickets" | "replies";

/** Reads every page of a list, and returns the rows oldest first. */
export async function listAllRows<N extends PagedMethod>(client: ApiClient, name: N): Promise<MethodOutput<N>["rows"]> {
  const pages: unknown[][] = [];
  for (let before: number | null | undefined; before !== null;) {
    const page: MethodOutput<PagedMethod> = await client.call<PagedMethod>(name, { before });
    pages.unshift(page.rows);
    before = page.older;
  }
  return pages.flat() as MethodOutput<N>["rows"];
}
