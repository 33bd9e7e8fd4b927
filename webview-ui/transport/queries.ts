import { useCallback, useEffect, useRef, useState } from "react";
import type {
  ChangeNotice,
  InboxItem,
  MethodInput,
  MethodName,
  MethodOutput,
  NeedRow,
  SessionRecord,
  TicketConflict,
} from "../../src/api/board";
import { describeError, onEditorMessage, queryApi } from "./editor";

const PAGE_SIZE = 50;
const RETRY_MS = 3000;
const CONFLICTS_PAUSE_MS = 1000;
const POLL_MS = 3000;
/** Until the person asks for earlier entries, the page keeps only this many of a session's latest ones. */
const MAX_SESSION_ENTRIES = 300;

type ChangeFilter = (change: ChangeNotice) => boolean;

export const isStoreChange = ({ session }: ChangeNotice): boolean => session === undefined;
export const ignoreChanges = (): boolean => false;

/** Calls `refresh` now and after each relevant change, never twice at once. Returns any error, and retries. */
function useRefresh(refresh: () => Promise<void>, isRelevant: ChangeFilter, pauseMs = 0): string | undefined {
  const [error, setError] = useState<string>();
  useEffect(() => {
    const state = { isStale: false, isBusy: false, isMounted: true };
    const run = async (): Promise<void> => {
      state.isStale = true;
      if (state.isBusy) return;
      state.isBusy = true;
      while (state.isStale && state.isMounted) {
        state.isStale = false;
        const problem = await refresh().then(() => undefined, describeError);
        setError(problem);
        state.isStale ||= problem !== undefined;
        await new Promise((resolve) => setTimeout(resolve, problem === undefined ? pauseMs : RETRY_MS));
      }
      state.isBusy = false;
    };
    void run();
    const unsubscribe = onEditorMessage(
      (message) => message.kind === "changes" && message.changes.some(isRelevant) && void run(),
    );
    return () => {
      state.isMounted = false;
      unsubscribe();
    };
  }, [refresh, isRelevant, pauseMs]);
  return error;
}

interface QueryOptions {
  isRelevant?: ChangeFilter;
  /** The least time between two calls. */
  pauseMs?: number;
  /** The query also runs again whenever this value changes. */
  version?: unknown;
}

/** Calls an API method, and calls it again after each relevant change. By default that is any change to the store. */
export function useQuery<N extends MethodName>(
  name: N,
  input: MethodInput<N>,
  { isRelevant = isStoreChange, pauseMs, version }: QueryOptions = {},
): { value?: MethodOutput<N>; error?: string } {
  const [value, setValue] = useState<MethodOutput<N>>();
  // Comparing as JSON lets callers pass a new object on each render.
  const json = JSON.stringify({ input, version });
  const refresh = useCallback(async () => {
    const fresh = await queryApi(name, (JSON.parse(json) as { input: MethodInput<N> }).input);
    // Most changes to the store leave an answer as it was, and the same object spares a render.
    setValue((known) => (JSON.stringify(known) === JSON.stringify(fresh) ? known : fresh));
  }, [name, json]);
  useEffect(() => {
    if (name !== "status") return;
    return onEditorMessage((message) => message.kind === "status" && setValue(message.status as MethodOutput<N>));
  }, [name]);
  return { value, error: useRefresh(refresh, isRelevant, pauseMs) };
}

type ListName = "tickets" | "triggers" | "evaluations";
type ListRow<N extends ListName> = MethodOutput<N>["rows"][number];

/** Loads the newest page of a list, and then only the rows that change. `rows` are unsorted, and at first undefined. */
export function useList<N extends ListName>(name: N): { rows?: ListRow<N>[]; showOlder?: () => Promise<void> } {
  const [rows, setRows] = useState<Map<string | number, ListRow<N>>>();
  const [older, setOlder] = useState<number | null>(null);
  const revision = useRef<number>(undefined);
  const merge = useCallback((fresh: ListRow<N>[], replace = false) => {
    setRows((known) => new Map([...(replace ? [] : (known ?? [])), ...fresh.map((row) => [row.id, row] as const)]));
  }, []);
  const refresh = useCallback(async () => {
    const since = revision.current;
    const changes = since === undefined ? undefined : await queryApi<ListName>(name, { since, limit: PAGE_SIZE });
    // The list is loaded afresh if more than a page has changed, or if a lower revision shows that the store is new.
    if (changes?.older === null && changes.revision >= (since ?? 0)) {
      if (changes.rows.length > 0) merge(changes.rows);
      revision.current = changes.revision;
      return;
    }
    const page = await queryApi<ListName>(name, { limit: PAGE_SIZE });
    // An open ticket may be older than any on the page.
    const open = name === "tickets" && page.older !== null ? await queryApi("openTickets", {}) : [];
    setOlder(page.older);
    merge([...page.rows, ...open], true);
    revision.current = page.revision;
  }, [name, merge]);
  useRefresh(refresh, isStoreChange);
  const showOlder = async (): Promise<void> => {
    const page = await queryApi<ListName>(name, { before: older ?? undefined, limit: PAGE_SIZE });
    merge(page.rows);
    setOlder(page.older);
  };
  return { rows: rows && [...rows.values()], showOlder: older === null ? undefined : showOlder };
}

/** An item of the inbox, with the row of its first need. */
export type InboxRow = NeedRow & InboxItem;

/** Loads the most pressing items, in order. A row that has not changed is not transferred again. */
export function useInbox(limit: number): InboxRow[] | undefined {
  const [inbox, setInbox] = useState<InboxRow[]>();
  const known = useRef({ rows: [] as NeedRow[], revision: 0 });
  const refresh = useCallback(async () => {
    const { rows: old, revision: since } = known.current;
    const { items, rows: fresh, revision } = await queryApi("inbox", { known: old.map(({ id }) => id), since, limit });
    const rowsById = new Map([...old, ...fresh].map((row) => [row.id, row]));
    const rows = items.flatMap((item) => {
      const row = rowsById.get(item.id);
      return row ? { ...row, ...item } : [];
    });
    known.current = { revision, rows };
    setInbox(rows);
  }, [limit]);
  useRefresh(refresh, isStoreChange);
  return inbox;
}

export function useConflicts(): TicketConflict[] {
  return useQuery("conflicts", {}, { pauseMs: CONFLICTS_PAUSE_MS }).value ?? [];
}

export function useSpecialists(): MethodOutput<"roster"> {
  return useQuery("roster", {}, usePolling()).value ?? { specialists: [], problems: [] };
}

export function useAgents(): MethodOutput<"agents"> | undefined {
  return useQuery("agents", {}, usePolling()).value;
}

/** Specialists' files and agents' programs are outside the store, and cause no change notice. */
function usePolling(): { isRelevant: typeof ignoreChanges; version: number } {
  const [round, setRound] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setRound((last) => last + 1), POLL_MS);
    return () => clearInterval(timer);
  }, []);
  return { isRelevant: ignoreChanges, version: round };
}

interface LoadedSession {
  /** The position in the session of the first entry. */
  from: number;
  entries: SessionRecord[];
  /** The session is known to have no entries, which is not so while it is loading. */
  isEmpty?: boolean;
  showOlder?: () => Promise<void>;
  error?: string;
}

/** Loads the end of a session, and then each new entry once. */
export function useSession(ticket: string, subAgent?: string): LoadedSession {
  const [loaded, setLoaded] = useState<LoadedSession>({ from: 0, entries: [] });
  const next = useRef<number>(undefined);
  const keepsAll = useRef(false);
  const refresh = useCallback(async () => {
    for (let more = true; more;) {
      const page = await queryApi("session", { ticket, subAgent, from: next.current, limit: PAGE_SIZE * 2 });
      next.current = page.from + page.entries.length;
      more = next.current < page.length;
      if (page.length === 0) setLoaded((known) => (known.isEmpty ? known : { ...known, isEmpty: true }));
      if (page.entries.length === 0) return;
      setLoaded((known) => {
        const entries = [...known.entries, ...page.entries].slice(keepsAll.current ? 0 : -MAX_SESSION_ENTRIES);
        return { from: page.from + page.entries.length - entries.length, entries };
      });
    }
  }, [ticket, subAgent]);
  const error = useRefresh(refresh, useTicketChangeFilter(ticket));
  const showOlder = async (): Promise<void> => {
    keepsAll.current = true;
    const from = Math.max(0, loaded.from - PAGE_SIZE * 2);
    const page = await queryApi("session", { ticket, subAgent, from, limit: loaded.from - from });
    setLoaded((known) => (known.from === loaded.from ? { from, entries: [...page.entries, ...known.entries] } : known));
  };
  return { ...loaded, error, showOlder: loaded.from > 0 ? showOlder : undefined };
}

/** Matches changes to the store, and to this ticket's session. */
export function useTicketChangeFilter(ticket: string): ChangeFilter {
  return useCallback(({ session = ticket }) => session === ticket, [ticket]);
}
