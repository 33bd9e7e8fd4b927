import type { TelemetryReporter } from "@vscode/extension-telemetry";
import * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import type { Ticket } from "../../domain/tickets/ticket";
import { type ChangeWatcher, watchChanges } from "../window/watch";

/** Sends counts and durations to the address in the settings and nowhere else. telemetry.json lists every event. */
export class Telemetry implements vscode.Disposable {
  private active: { connectionString: string; reporter: TelemetryReporter } | undefined;

  constructor(private readonly getConnectionString: () => string) {}

  /** Only the window that hosts a repository reports on it, so that nothing counts twice. */
  watch(client: ApiClient): ChangeWatcher {
    const reported = new Map<string, number>();
    const startedAt = Date.now();
    let since: number | undefined;
    return watchChanges(client, async () => {
      const isOn = this.getConnectionString() !== "" && (await client.call("status", {})).host === process.pid;
      const { rows, revision } = await client.call("tickets", isOn && since !== undefined ? { since } : { limit: 1 });
      since = revision;
      for (const ticket of isOn ? rows : []) {
        if (ticket.movedAt < startedAt || reported.get(ticket.id) === ticket.movedAt) continue;
        reported.set(ticket.id, ticket.movedAt);
        await this.report(ticket);
      }
    });
  }

  dispose(): void {
    void this.active?.reporter.dispose();
    this.active = undefined;
  }

  private async report(ticket: Ticket): Promise<void> {
    const { status, closure, evidence, createdAt, movedAt, spend, interruptions, changedFiles } = ticket;
    const measurements = { durationMs: movedAt - createdAt, modelCalls: spend.calls, interruptions, changedFiles };
    const label = evidence?.proven ? "proven" : (evidence?.label ?? "unchecked");
    if (closure)
      (await this.getReporter()).sendTelemetryEvent("ticketClosed", { how: closure.how, label }, measurements);
    else if (status === "done" || status === "failed")
      (await this.getReporter()).sendTelemetryEvent("ticketEnded", { status, label }, measurements);
  }

  /** The reporter sends nothing while VS Code's own telemetry setting is off. */
  private async getReporter(): Promise<TelemetryReporter> {
    const { TelemetryReporter } = await import("@vscode/extension-telemetry");
    const connectionString = this.getConnectionString();
    if (this.active?.connectionString === connectionString) return this.active.reporter;
    this.dispose();
    // Unhandled errors may contain paths or a person's words. `fetch` replaces a sender that throws when offline.
    const options = { ignoreUnhandledErrors: true, ignoreBuiltInCommonProperties: true };
    this.active = { connectionString, reporter: new TelemetryReporter(connectionString, [], options, fetch) };
    return this.active.reporter;
  }
}
