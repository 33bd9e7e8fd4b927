import type { Approval } from "../../../domain/approval";
import { hostOf } from "../../../domain/host";
import { fileHostsOf } from "./ecosystems/python";
import type { Registries } from "./registries";

const MAX_BLOCKED = 20;

/** Decides which hosts one ticket may reach, and remembers those that it turned away. */
export class Gate {
  /** The hosts that commands have connected to. */
  readonly reached = new Set<string>();
  private approved: string[] = [];
  private readonly blocked = new Set<string>();
  private readonly fileHosts = new Map<string, Promise<string[]>>();

  constructor(
    private readonly registries: () => Promise<Registries>,
    /** From the settings. `*.example.com` stands for its subdomains. */
    private readonly listed: () => string[],
    /** The hosts that only some projects need. It is asked last, since it may have to start a tool. */
    private readonly projectHosts: () => Promise<string[]> = () => Promise.resolve([]),
  ) {}

  approve(approvals: Approval[]): void {
    this.approved = approvals.flatMap(({ kind, subject }) => (kind === "host" ? subject : []));
  }

  async isOpen(host: string): Promise<boolean> {
    const matches = (entry: string): boolean =>
      entry.startsWith("*.") ? host.endsWith(entry.slice(1).toLowerCase()) : hostOf(entry) === host;
    if (this.approved.includes(host) || this.listed().some(matches)) return true;
    if ((await this.registries()).hosts.includes(host)) return true;
    if ((await Promise.all(this.fileHosts.values())).some((hosts) => hosts.includes(host))) return true;
    return (await this.projectHosts()).includes(host);
  }

  /** Asks these Python indexes where they keep their files, and opens those hosts. */
  async learnFileHosts(wanted: (index: string) => boolean): Promise<void> {
    const { python, logins } = await this.registries();
    for (const index of python.filter(wanted)) {
      if (!this.fileHosts.has(index)) this.fileHosts.set(index, fileHostsOf(index, logins));
    }
  }

  /** For each connection that a command makes. */
  readonly admit = async (host: string): Promise<boolean> => {
    await this.learnFileHosts((index) => hostOf(index) === host);
    const open = await this.isOpen(host);
    if (open) this.reached.add(host);
    else if (this.blocked.size < MAX_BLOCKED) this.blocked.add(host);
    return open;
  };

  takeBlocked(): string[] {
    const hosts = [...this.blocked];
    this.blocked.clear();
    return hosts;
  }
}
