import { rejectOnAbort } from "./abort";

/** Runs pieces of work one at a time, in the order of their arrival. A piece whose signal is aborted stops waiting. */
export function createMutex(): <T>(work: () => Promise<T>, signal?: AbortSignal) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work, signal) => {
    const before = last;
    const result = (signal ? rejectOnAbort(before, signal) : before).then(work);
    last = result.catch(() => before);
    return result;
  };
}
