/** Computes the value for each key once, and shares it among callers. A rejected value is computed again when asked. */
export function memoizeAsync<T>(compute: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const cache = new Map<string, Promise<T>>();
  return (key) => {
    const value = cache.get(key) ?? compute(key);
    cache.set(key, value);
    value.catch(() => cache.delete(key));
    return value;
  };
}
