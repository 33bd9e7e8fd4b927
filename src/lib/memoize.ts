/** Makes each thing once, for all who ask for it. One that could not be made is tried again. */
export function memoizeAsync<T>(make: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const made = new Map<string, Promise<T>>();
  return (key) => {
    const thing = made.get(key) ?? make(key);
    made.set(key, thing);
    thing.catch(() => made.delete(key));
    return thing;
  };
}
