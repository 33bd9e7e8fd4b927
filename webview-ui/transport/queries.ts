import { createContext, useCallback, useContext, useEffect, useRef, useState, useSyncExternalStore } from "react";
import type {
  ChangeNotice,
  MethodInput,
  MethodName,
  MethodOutput,
  NeedRow,
  SessionRecord,
  TicketConflict,
} from "../../src/api/board";
import { callApi, onEditorMessage, vscodeApi } from "./editor";

const PAGE_SIZE = 50;
const RETRY_MS = 3000;
const CONFLICTS_PAUSE_MS = 1000;
const SPECIALISTS_POLL_MS = 3000;
/** While the person follows a session's end, older entries than this are dropped from the page. */
const MAX_SESSION_ENTRIES = 300;

export const isStoreChange = ({ session }: ChangeNotice): boolean => session === undefined;
export const ignoreChanges = (): boolean => false;

/** Calls `refresh` now and after each change that concerns it, never twice at once. Returns its last error. */
function useRefresh(
  refresh: () => Promise<void>,
  concerns: (change: ChangeNotice) => boolean,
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
    const stop = onEditorMessage((message) => message.kind === "change" && concerns(message.change) && void run());
    return () => {
      state.mounted = false;
      stop();
    };
  }, [refresh, concerns, pauseMs]);
  return error;
}

export function useQuery<N extends MethodName>(
  name: N,
  input: MethodInput<N>,
  concerns = isStoreChange,
  pauseMs = 0,
): { value?: MethodOutput<N>; error?: string } {
  const [value, setValue] = useState<MethodOutput<N>>();
  const json = JSON.stringify(input);
  const refresh = useCallback(
    async () => setValue(await callApi(name, JSON.parse(json) as MethodInput<N>)),
    [name, json],
  );
  return { value, error: useRefresh(refresh, concerns, pauseMs) };
}

type ListName = "tickets" | "triggers" | "evaluations";
type ListRow<N extends ListName> = MethodOutput<N>["rows"][number];

export interface PagedList<T> {
  /** Undefined until the first page is here. */
  rows?: T[];
  showOlder?: () => Promise<void>;
}

/** The newest page of a list, kept fresh by asking only for the rows that changed. In no order. */
export function useList<N extends ListName>(name: N): PagedList<ListRow<N>> {
  const [rows, setRows] = useState<Map<string | number, ListRow<N>>>();
  const [older, setOlder] = useState<number | null>(null);
  const revision = useRef<number>(undefined);
  const merge = useCallback((fresh: ListRow<N>[], replace = false) => {
    setRows((known) => new Map([...(replace ? [] : (known ?? [])), ...fresh.map((row) => [row.id, row] as const)]));
  }, []);
  const refresh = useCallback(async () => {
    const changes =
      revision.current === undefined
        ? undefined
        : await callApi<ListName>(name, { since: revision.current, limit: PAGE_SIZE });
    // When more than a page has changed, it is cheaper to start again from the newest.
    // A lower revision is that of a new store, made after the last one was deleted.
    const page =
      changes?.older === null && changes.revision >= (revision.current ?? 0)
        ? changes
        : await callApi<ListName>(name, { limit: PAGE_SIZE });
    // An open ticket may be older than any on the page.
    const open = page !== changes && name === "tickets" && page.older !== null ? await callApi("openTickets", {}) : [];
    if (page !== changes) setOlder(page.older);
    if (page !== changes || page.rows.length > 0) merge([...page.rows, ...open], page !== changes);
    revision.current = page.revision;
  }, [name, merge]);
  useRefresh(refresh, isStoreChange);
  const showOlder = async (): Promise<void> => {
    const page = await callApi<ListName>(name, { before: older ?? undefined, limit: PAGE_SIZE });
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
    const { ids, rows: fresh, revision } = await callApi("needs", { known: old.map(({ id }) => id), since, limit });
    known.current = { revision, rows: ids.flatMap((id) => [...fresh, ...old].find((row) => row.id === id) ?? []) };
    setRows(known.current.rows);
  }, [limit]);
  useRefresh(refresh, isStoreChange);
  return rows;
}

export function useConflicts(): TicketConflict[] {
  return useQuery("conflicts", {}, isStoreChange, CONFLICTS_PAUSE_MS).value ?? [];
}

/** Its files change outside the store, so it is asked for on a timer. */
export function useSpecialists(): MethodOutput<"roster"> {
  const [round, setRound] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setRound((last) => last + 1), SPECIALISTS_POLL_MS);
    return () => clearInterval(timer);
  }, []);
  return useVersionedQuery("roster", {}, round) ?? { specialists: [], problems: [] };
}

/** Asks again only when `version` changes. For what is large, and changes together with something that is small. */
export function useVersionedQuery<N extends MethodName>(
  name: N,
  input: MethodInput<N>,
  version: unknown,
): MethodOutput<N> | undefined {
  const [value, setValue] = useState<MethodOutput<N>>();
  const json = JSON.stringify([input, version]);
  const refresh = useCallback(
    async () => setValue(await callApi(name, (JSON.parse(json) as [MethodInput<N>])[0])),
    [name, json],
  );
  useRefresh(refresh, ignoreChanges);
  return value;
}

interface LoadedSession {
  from: number;
  entries: SessionRecord[];
}

/** The end of a session. Each entry crosses to the page once. */
export function useSession(
  ticket: string,
  subAgent?: string,
): LoadedSession & { showOlder?: () => Promise<void>; error?: string } {
  const [part, setPart] = useState<LoadedSession>({ from: 0, entries: [] });
  const next = useRef<number>(undefined);
  const browsing = useRef(false);
  const refresh = useCallback(async () => {
    for (let more = true; more;) {
      const page = await callApi("session", { ticket, subAgent, from: next.current, limit: PAGE_SIZE * 2 });
      next.current = page.from + page.entries.length;
      more = next.current < page.length;
      if (page.entries.length === 0) return;
      setPart((known) => {
        const entries = [...known.entries, ...page.entries].slice(browsing.current ? 0 : -MAX_SESSION_ENTRIES);
        return { from: page.from + page.entries.length - entries.length, entries };
      });
    }
  }, [ticket, subAgent]);
  const error = useRefresh(refresh, useTicketChangeFilter(ticket));
  const showOlder = async (): Promise<void> => {
    browsing.current = true;
    const from = Math.max(0, part.from - PAGE_SIZE * 2);
    const page = await callApi("session", { ticket, subAgent, from, limit: part.from - from });
    setPart((known) => (known.from === part.from ? { from, entries: [...page.entries, ...known.entries] } : known));
  };
  return { ...part, error, showOlder: part.from > 0 ? showOlder : undefined };
}

export function useTicketChangeFilter(ticket: string): (change: ChangeNotice) => boolean {
  return useCallback(({ session = ticket }) => session === ticket, [ticket]);
}

const stateListeners = new Set<() => void>();

function onStateChange(listener: () => void): () => void {
  stateListeners.add(listener);
  return () => stateListeners.delete(listener);
}

type SavedState<T> = [value: T, keep: (next: T | ((last: T) => T)) => void];

/** State that outlasts the page, which VS Code discards whenever the view is hidden. */
export function useSavedState<T>(key: string, initial: T): SavedState<T> {
  const [fallback] = useState(initial);
  const read = useCallback(() => (vscodeApi.getState()?.[key] as T | undefined) ?? fallback, [key, fallback]);
  const keep = useCallback<SavedState<T>[1]>(
    (next) => {
      const value = next instanceof Function ? next(read()) : next;
      vscodeApi.setState({ ...vscodeApi.getState(), [key]: value === fallback ? undefined : value });
      for (const listener of stateListeners) listener();
    },
    [key, fallback, read],
  );
  return [useSyncExternalStore(onStateChange, read), keep];
}

/** The root of the checkout that the board shows. */
export const CheckoutContext = createContext("");

/** Like `useKept`, but each repository, and each tour, has its own. */
export function useCheckoutState<T>(key: string, initial: T): SavedState<T> {
  return useSavedState(`${key} in ${useContext(CheckoutContext)}`, initial);
}
