import type { SubAgentStatus } from "./step";

interface PooledSubAgent {
  stop: AbortController;
  over: Promise<void>;
  outcome?: SubAgentStatus | { kind: "broke"; error: unknown };
}

/** The sub-agents of one run of a ticket. Which should exist is in the Worker's session; this only keeps them going. */
export class SubAgentPool {
  private readonly members = new Map<string, PooledSubAgent>();

  constructor(
    private readonly run: (id: string, task: string, signal: AbortSignal) => Promise<SubAgentStatus>,
    private readonly onChange: () => void,
  ) {}

  /** Throws what a sub-agent's run threw, such as a full disk, since that is the whole ticket's trouble. */
  status(id: string): SubAgentStatus {
    const outcome = this.members.get(id)?.outcome ?? { kind: "running" };
    if (outcome.kind === "broke") throw outcome.error;
    return outcome;
  }

  /** Starts those of `tasks` that are new, and stops the others. Resolves once those have stopped. */
  async keepOnly(tasks: ReadonlyMap<string, string>): Promise<void> {
    for (const [id, task] of tasks) if (!this.members.has(id)) this.start(id, task);
    const leaving = [...this.members].filter(([id]) => !tasks.has(id));
    for (const [id, { stop }] of leaving) {
      stop.abort();
      this.members.delete(id);
    }
    await Promise.all(leaving.map(([, { over }]) => over));
  }

  private start(id: string, task: string): void {
    const stop = new AbortController();
    const member: PooledSubAgent = {
      stop,
      over: this.run(id, task, stop.signal)
        .catch((error: unknown) => ({ kind: "broke", error }) as const)
        .then((outcome) => {
          member.outcome = outcome;
          this.onChange();
        }),
    };
    this.members.set(id, member);
  }
}
