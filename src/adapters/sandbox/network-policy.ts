import type { Approval } from "../../domain/tickets/approval";
import { normalizeHost } from "../../lib/url";
import { fetchPythonFileHosts } from "./ecosystems/python";
import type { PackageRegistries } from "./registries";

const MAX_BLOCKED_HOSTS = 20;

/** Decides which hosts one ticket may reach, and remembers those that it turned away. */
export class NetworkPolicy {
  /** The hosts that commands have connected to. */
  readonly reachedHosts = new Set<string>();
  private approved: string[] = [];
  private readonly blocked = new Set<string>();
  private readonly fileHosts = new Map<string, Promise<string[]>>();

  constructor(
    private readonly registries: () => Promise<PackageRegistries>,
    /** From the settings. `*.example.com` stands for its subdomains. */
    private readonly listed: () => string[],
    /** The hosts that only some projects need. It is asked last, since it may have to start a tool. */
    private readonly projectHosts: () => Promise<string[]> = () => Promise.resolve([]),
  ) {}

  setApprovals(approvals: Approval[]): void {
    this.approved = approvals.flatMap(({ kind, subject }) => (kind === "host" ? subject : []));
  }

  async isAllowed(host: string): Promise<boolean> {
    const matches = (entry: string): boolean =>
      entry.startsWith("*.") ? host.endsWith(entry.slice(1).toLowerCase()) : normalizeHost(entry) === host;
    if (this.approved.includes(host) || this.listed().some(matches)) return true;
    if ((await this.registries()).hosts.includes(host)) return true;
    if ((await Promise.all(this.fileHosts.values())).some((hosts) => hosts.includes(host))) return true;
    return (await this.projectHosts()).includes(host);
  }

  /** Asks these Python indexes where they keep their files, and opens those hosts. */
  async allowPythonFileHosts(wanted: (index: string) => boolean): Promise<void> {
    const { pythonIndexes: python, logins } = await this.registries();
    for (const index of python.filter(wanted)) {
      if (!this.fileHosts.has(index)) this.fileHosts.set(index, fetchPythonFileHosts(index, logins));
    }
  }

  /** For each connection that a command makes. */
  readonly checkConnection = async (host: string): Promise<boolean> => {
    await this.allowPythonFileHosts((index) => normalizeHost(index) === host);
    const open = await this.isAllowed(host);
    if (open) this.reachedHosts.add(host);
    else if (this.blocked.size < MAX_BLOCKED_HOSTS) this.blocked.add(host);
    return open;
  };

  takeBlockedHosts(): string[] {
    const hosts = [...this.blocked];
    this.blocked.clear();
    return hosts;
  }
}
