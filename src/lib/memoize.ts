/** Computes the value for each key once, and shares it among callers. A rejected value is computed again when asked. */
export function memoizeAsync<T>(make: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const made = new Map<string, Promise<T>>();
  return (key) => {
    const thing = made.get(key) ?? make(key);
    made.set(key, thing);
    thing.catch(() => made.delete(key));
    return thing;
  };
}
