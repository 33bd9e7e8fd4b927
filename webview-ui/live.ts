import { createContext, useCallback, useContext, useEffect, useRef, useState, useSyncExternalStore } from "react";
import type { Change, Conflict, Input, Name, NeedRow, Output, SessionRecord } from "../src/api/board";
import { call, editor, onMessage } from "./editor";

const PAGE = 50;
const RETRY_MS = 3000;
const CONFLICTS_PAUSE_MS = 1000;
const ROSTER_MS = 3000;
/** While the person follows a session's end, older entries than this are dropped from the page. */
const SESSION_WINDOW = 300;

export const inStore = ({ session }: Change): boolean => session === undefined;
export const never = (): boolean => false;

/** Calls `refresh` now and after each change that concerns it, never twice at once. Returns its last error. */
function useRefresh(
  refresh: () => Promise<void>,
  concerns: (change: Change) => boolean,
  pauseMs = 0,
): string | undefined {
  const [error, setError] = useState<string>();
  useEffect(() => {
    const state = { stale: false, busy: false, mounted: true };
    const run = async (): Promise<void> => {
      state.stale = true;
      if (state.busy) return;
      state.busy = true;
      while (state.stale && state.mounted) {
        state.stale = false;
        const problem = await refresh().then(
          () => undefined,
          (reason: unknown) => (reason as Error).message,
        );
        setError(problem);
        state.stale ||= problem !== undefined;
        await new Promise((resolve) => setTimeout(resolve, problem === undefined ? pauseMs : RETRY_MS));
      }
      state.busy = false;
    };
    void run();
    const stop = onMessage((message) => message.kind === "change" && concerns(message.change) && void run());
    return () => {
      state.mounted = false;
      stop();
    };
  }, [refresh, concerns, pauseMs]);
  return error;
}

export function useQuery<N extends Name>(
  name: N,
  input: Input<N>,
  concerns = inStore,
  pauseMs = 0,
): { value?: Output<N>; error?: string } {
  const [value, setValue] = useState<Output<N>>();
  const json = JSON.stringify(input);
  const refresh = useCallback(async () => setValue(await call(name, JSON.parse(json) as Input<N>)), [name, json]);
  return { value, error: useRefresh(refresh, concerns, pauseMs) };
}

type ListName = "tickets" | "triggers" | "evaluations";
type Row<N extends ListName> = Output<N>["rows"][number];

export interface Paged<T> {
  /** Undefined until the first page is here. */
  rows?: T[];
  showOlder?: () => Promise<void>;
}

/** The newest page of a list, kept fresh by asking only for the rows that changed. In no order. */
export function useList<N extends ListName>(name: N): Paged<Row<N>> {
  const [rows, setRows] = useState<Map<string | number, Row<N>>>();
  const [older, setOlder] = useState<number | null>(null);
  const revision = useRef<number>(undefined);
  const merge = useCallback((fresh: Row<N>[], replace = false) => {
    setRows((known) => new Map([...(replace ? [] : (known ?? [])), ...fresh.map((row) => [row.id, row] as const)]));
  }, []);
  const refresh = useCallback(async () => {
    const changes =
      revision.current === undefined ? undefined : await call<ListName>(name, { since: revision.current, limit: PAGE });
    // When more than a page has changed, it is cheaper to start again from the newest.
    // A lower revision is that of a new store, made after the last one was deleted.
    const page =
      changes?.older === null && changes.revision >= (revision.current ?? 0)
        ? changes
        : await call<ListName>(name, { limit: PAGE });
    // An open ticket may be older than any on the page.
    const open = page !== changes && name === "tickets" && page.older !== null ? await call("openTickets", {}) : [];
    if (page !== changes) setOlder(page.older);
    if (page !== changes || page.rows.length > 0) merge([...page.rows, ...open], page !== changes);
    revision.current = page.revision;
  }, [name, merge]);
  useRefresh(refresh, inStore);
  const showOlder = async (): Promise<void> => {
    const page = await call<ListName>(name, { before: older ?? undefined, limit: PAGE });
    merge(page.rows);
    setOlder(page.older);
  };
  return { rows: rows && [...rows.values()], showOlder: older === null ? undefined : showOlder };
}

/** The most pressing needs, in order. Each crosses to the page once. */
export function useNeeds(limit: number): NeedRow[] {
  const [rows, setRows] = useState<NeedRow[]>([]);
  const known = useRef({ rows, revision: 0 });
  const refresh = useCallback(async () => {
    const { rows: old, revision: since } = known.current;
    const { ids, rows: fresh, revision } = await call("needs", { known: old.map(({ id }) => id), since, limit });
    known.current = { revision, rows: ids.flatMap((id) => [...fresh, ...old].find((row) => row.id === id) ?? []) };
    setRows(known.current.rows);
  }, [limit]);
  useRefresh(refresh, inStore);
  return rows;
}

export function useConflicts(): Conflict[] {
  return useQuery("conflicts", {}, inStore, CONFLICTS_PAUSE_MS).value ?? [];
}

/** Its files change outside the store, so it is asked for on a timer. */
export function useRoster(): Output<"roster"> {
  const [round, setRound] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setRound((last) => last + 1), ROSTER_MS);
    return () => clearInterval(timer);
  }, []);
  return useVersioned("roster", {}, round) ?? { specialists: [], problems: [] };
}

/** Asks again only when `version` changes. For what is large, and changes together with something that is small. */
export function useVersioned<N extends Name>(name: N, input: Input<N>, version: unknown): Output<N> | undefined {
  const [value, setValue] = useState<Output<N>>();
  const json = JSON.stringify([input, version]);
  const refresh = useCallback(
    async () => setValue(await call(name, (JSON.parse(json) as [Input<N>])[0])),
    [name, json],
  );
  useRefresh(refresh, never);
  return value;
}

interface SessionPart {
  from: number;
  entries: SessionRecord[];
}

/** The end of a session. Each entry crosses to the page once. */
export function useSession(
  ticket: string,
  subAgent?: string,
): SessionPart & { showOlder?: () => Promise<void>; error?: string } {
  const [part, setPart] = useState<SessionPart>({ from: 0, entries: [] });
  const next = useRef<number>(undefined);
  const browsing = useRef(false);
  const refresh = useCallback(async () => {
    for (let more = true; more;) {
      const page = await call("session", { ticket, subAgent, from: next.current, limit: PAGE * 2 });
      next.current = page.from + page.entries.length;
      more = next.current < page.length;
      if (page.entries.length === 0) return;
      setPart((known) => {
        const entries = [...known.entries, ...page.entries].slice(browsing.current ? 0 : -SESSION_WINDOW);
        return { from: page.from + page.entries.length - entries.length, entries };
      });
    }
  }, [ticket, subAgent]);
  const error = useRefresh(refresh, useConcerns(ticket));
  const showOlder = async (): Promise<void> => {
    browsing.current = true;
    const from = Math.max(0, part.from - PAGE * 2);
    const page = await call("session", { ticket, subAgent, from, limit: part.from - from });
    setPart((known) => (known.from === part.from ? { from, entries: [...page.entries, ...known.entries] } : known));
  };
  return { ...part, error, showOlder: part.from > 0 ? showOlder : undefined };
}

export function useConcerns(ticket: string): (change: Change) => boolean {
  return useCallback(({ session = ticket }) => session === ticket, [ticket]);
}

const keepers = new Set<() => void>();

function onKept(listener: () => void): () => void {
  keepers.add(listener);
  return () => keepers.delete(listener);
}

type Kept<T> = [value: T, keep: (next: T | ((last: T) => T)) => void];

/** State that outlasts the page, which VS Code discards whenever the view is hidden. */
export function useKept<T>(key: string, initial: T): Kept<T> {
  const [fallback] = useState(initial);
  const read = useCallback(() => (editor.getState()?.[key] as T | undefined) ?? fallback, [key, fallback]);
  const keep = useCallback<Kept<T>[1]>(
    (next) => {
      const value = next instanceof Function ? next(read()) : next;
      editor.setState({ ...editor.getState(), [key]: value === fallback ? undefined : value });
      for (const listener of keepers) listener();
    },
    [key, fallback, read],
  );
  return [useSyncExternalStore(onKept, read), keep];
}

/** The root of the checkout that the board shows. */
export const Checkout = createContext("");

/** Like `useKept`, but each repository, and each tour, has its own. */
export function useKeptInCheckout<T>(key: string, initial: T): Kept<T> {
  return useKept(`${key} in ${useContext(Checkout)}`, initial);
}
