import { rejectOnAbort } from "./abort";

/** Returns a function that runs tasks one at a time, in order. A task whose signal is aborted leaves the queue. */
export function createMutex(): <T>(work: () => Promise<T>, signal?: AbortSignal) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work, signal) => {
    const before = last;
    const result = (signal ? rejectOnAbort(before, signal) : before).then(work);
    last = result.catch(() => before);
    return result;
  };
}
