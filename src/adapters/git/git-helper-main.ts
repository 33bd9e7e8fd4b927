// The program behind `GitHelper`.
import type { GitHelperAnswer, GitHelperRequest } from "./git-helper";
import { spawnGit } from "./spawn-git";

const aborts = new Map<number, AbortController>();
const answer = (message: GitHelperAnswer): void => void process.send?.(message, () => undefined);

// A terminal or a service manager signals the parent too, which may still need git in order to end cleanly.
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => undefined);
// A hook that is still printing then finds its pipe closed, and ends too.
process.on("disconnect", () => process.exit());
process.on("message", (request: GitHelperRequest) => {
  const { id } = request;
  if (request.kind === "abort") return aborts.get(id)?.abort();
  const abort = new AbortController();
  aborts.set(id, abort);
  const onOutput = request.wantsOutput ? (bytes: Buffer): void => answer({ id, kind: "output", bytes }) : undefined;
  void spawnGit(request.command, { signal: abort.signal, onOutput })
    .then(
      (outcome) => answer({ id, kind: "ended", outcome }),
      (error: unknown) => answer({ id, kind: "error", error }),
    )
    .finally(() => aborts.delete(id));
});
