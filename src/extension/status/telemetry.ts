import type { TelemetryReporter } from "@vscode/extension-telemetry";
import * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import type { Ticket } from "../../domain/tickets/ticket";
import { alertToLog, type ChangeWatcher, watchChanges } from "../window/watch";

/** Counts and durations, to the address in the settings and nowhere else. telemetry.json lists every event. */
export class Telemetry implements vscode.Disposable {
  private open: { connectionString: string; reporter: TelemetryReporter } | undefined;

  constructor(
    private readonly connectionString: () => string,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** Only the window that hosts a repository reports on it, so that nothing counts twice. */
  watch(client: ApiClient): ChangeWatcher {
    const reported = new Map<string, number>();
    const startedAt = Date.now();
    let since: number | undefined;
    return watchChanges(client, { alert: alertToLog(this.log) }, async () => {
      const on = this.connectionString() !== "" && (await client.call("status", {})).host === process.pid;
      const { rows, revision } = await client.call("tickets", on && since !== undefined ? { since } : { limit: 1 });
      since = revision;
      for (const ticket of on ? rows : []) {
        if (ticket.movedAt < startedAt || reported.get(ticket.id) === ticket.movedAt) continue;
        reported.set(ticket.id, ticket.movedAt);
        await this.report(ticket);
      }
    });
  }

  dispose(): void {
    void this.open?.reporter.dispose();
    this.open = undefined;
  }

  private async report({
    status,
    closure,
    evidence,
    createdAt,
    movedAt,
    spend,
    interruptions,
    changedFiles,
  }: Ticket): Promise<void> {
    const measurements = { durationMs: movedAt - createdAt, modelCalls: spend.calls, interruptions, changedFiles };
    const label = evidence?.proven ? "proven" : (evidence?.label ?? "unchecked");
    if (closure) (await this.reporter()).sendTelemetryEvent("ticketClosed", { how: closure.how, label }, measurements);
    else if (status === "done" || status === "failed")
      (await this.reporter()).sendTelemetryEvent("ticketEnded", { status, label }, measurements);
  }

  /** It sends nothing while VS Code's own setting is off. */
  private async reporter(): Promise<TelemetryReporter> {
    const { TelemetryReporter } = await import("@vscode/extension-telemetry");
    const connectionString = this.connectionString();
    if (this.open?.connectionString === connectionString) return this.open.reporter;
    this.dispose();
    // An unhandled error's text may hold paths or a person's words. The library's own sender throws when offline.
    const options = { ignoreUnhandledErrors: true, ignoreBuiltInCommonProperties: true };
    this.open = { connectionString, reporter: new TelemetryReporter(connectionString, [], options, fetch) };
    return this.open.reporter;
  }
}
