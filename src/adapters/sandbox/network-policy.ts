import type { Approval } from "../../domain/tickets/approval";
import { normalizeHost } from "../../lib/url";
import { fetchPythonFileHosts } from "./ecosystems/python";
import type { PackageRegistries } from "./registries";

const MAX_BLOCKED_HOSTS = 20;

/** Decides which hosts one ticket may reach, and remembers the hosts that it has blocked. */
export class NetworkPolicy {
  /** The hosts that commands have connected to. */
  readonly reachedHosts = new Set<string>();
  private approvedHosts: string[] = [];
  private readonly blockedHosts = new Set<string>();
  private readonly fileHostsByIndex = new Map<string, Promise<string[]>>();

  constructor(
    private readonly getRegistries: () => Promise<PackageRegistries>,
    /** The hosts that the settings allow. `*.example.com` stands for that domain's subdomains. */
    private readonly getConfiguredHosts: () => string[],
    /** The registries that only some projects need. These are checked last, since finding them may start a slow tool. */
    private readonly findProjectHosts: () => Promise<string[]>,
  ) {}

  setApprovals(approvals: Approval[]): void {
    this.approvedHosts = approvals.flatMap(({ kind, subject }) => (kind === "host" ? subject : []));
  }

  async isAllowed(host: string): Promise<boolean> {
    const matches = (entry: string): boolean =>
      entry.startsWith("*.") ? host.endsWith(entry.slice(1).toLowerCase()) : normalizeHost(entry) === host;
    if (this.approvedHosts.includes(host) || this.getConfiguredHosts().some(matches)) return true;
    if ((await this.getRegistries()).hosts.includes(host)) return true;
    if ((await Promise.all(this.fileHostsByIndex.values())).flat().includes(host)) return true;
    return (await this.findProjectHosts()).includes(host);
  }

  /** Asks the chosen Python indexes where they keep their files, and allows those hosts. */
  async allowPythonFileHosts(isChosen: (indexUrl: string) => boolean): Promise<void> {
    const { pythonIndexes, logins } = await this.getRegistries();
    for (const index of pythonIndexes.filter(isChosen))
      if (!this.fileHostsByIndex.has(index)) this.fileHostsByIndex.set(index, fetchPythonFileHosts(index, logins));
  }

  /** Decides on one connection that a command makes, and records the outcome. */
  readonly checkConnection = async (host: string): Promise<boolean> => {
    await this.allowPythonFileHosts((index) => normalizeHost(index) === host);
    const isAllowed = await this.isAllowed(host);
    if (isAllowed) this.reachedHosts.add(host);
    else if (this.blockedHosts.size < MAX_BLOCKED_HOSTS) this.blockedHosts.add(host);
    return isAllowed;
  };

  takeBlockedHosts(): string[] {
    const hosts = [...this.blockedHosts];
    this.blockedHosts.clear();
    return hosts;
  }
}
