import { createContext, useCallback, useContext, useState, useSyncExternalStore } from "react";
import { vscodeApi } from "./editor";

const stateListeners = new Set<() => void>();

function onStateChange(listener: () => void): () => void {
  stateListeners.add(listener);
  return () => stateListeners.delete(listener);
}

type SavedState<T> = [value: T, save: (next: T | ((last: T) => T)) => void];

/** Like `useState`, but the value survives when VS Code discards the page, as it does whenever the view is hidden. */
export function useSavedState<T>(key: string, initial: T): SavedState<T> {
  const [fallback] = useState(initial);
  const read = useCallback(() => (vscodeApi.getState()?.[key] as T | undefined) ?? fallback, [key, fallback]);
  const save = useCallback<SavedState<T>[1]>(
    (next) => {
      const value = next instanceof Function ? next(read()) : next;
      vscodeApi.setState({ ...vscodeApi.getState(), [key]: value === fallback ? undefined : value });
      for (const listener of stateListeners) listener();
    },
    [key, fallback, read],
  );
  return [useSyncExternalStore(onStateChange, read), save];
}

/** The root of the checkout that the board shows. */
export const CheckoutContext = createContext("");

/** Like `useSavedState`, with a separate value for each repository and each tour. */
export function useCheckoutState<T>(key: string, initial: T): SavedState<T> {
  return useSavedState(`${key} in ${useContext(CheckoutContext)}`, initial);
}
