import type { SubAgentStatus } from "./step";

export type RunSubAgent = (id: string, task: string, signal: AbortSignal) => Promise<SubAgentStatus>;

interface PooledSubAgent {
  controller: AbortController;
  settled: Promise<void>;
  outcome?: SubAgentStatus | { kind: "threw"; error: unknown };
}

/** Keeps a ticket's sub-agents running during one run. The Worker's session decides which of them should exist. */
export class SubAgentPool {
  private readonly subAgents = new Map<string, PooledSubAgent>();

  constructor(
    private readonly run: RunSubAgent,
    private readonly onChange: () => void,
  ) {}

  /** Rethrows an error from the sub-agent's run, such as a full disk, because it affects the whole ticket. */
  getStatus(id: string): SubAgentStatus {
    const outcome = this.subAgents.get(id)?.outcome ?? { kind: "running" };
    if (outcome.kind === "threw") throw outcome.error;
    return outcome;
  }

  /** Starts a sub-agent for each new id in `tasks`, stops all that are not in `tasks`, and waits for those to stop. */
  async keepOnly(tasks: ReadonlyMap<string, string>): Promise<void> {
    for (const [id, task] of tasks) if (!this.subAgents.has(id)) this.start(id, task);
    const unwanted = [...this.subAgents].filter(([id]) => !tasks.has(id));
    for (const [id, { controller }] of unwanted) {
      controller.abort();
      this.subAgents.delete(id);
    }
    await Promise.all(unwanted.map(([, { settled }]) => settled));
  }

  private start(id: string, task: string): void {
    const controller = new AbortController();
    const settled = this.run(id, task, controller.signal)
      .catch((error: unknown) => ({ kind: "threw", error }) as const)
      .then((outcome) => {
        subAgent.outcome = outcome;
        this.onChange();
      });
    const subAgent: PooledSubAgent = { controller, settled };
    this.subAgents.set(id, subAgent);
  }
}
