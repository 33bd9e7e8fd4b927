import { rejectOnAbort } from "./abort";

/** Returns a function that runs tasks one at a time, in order. A task whose signal is aborted leaves the queue. */
export function createMutex(): <T>(task: () => Promise<T>, signal?: AbortSignal) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (task, signal) => {
    const previous = last;
    const result = (signal ? rejectOnAbort(previous, signal) : previous).then(task);
    last = result.catch(() => previous);
    return result;
  };
}
