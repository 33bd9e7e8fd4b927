import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { systemClock } from "../../adapters/clock";
import type { ApiClient } from "../../api/methods";
import { OutputCursor } from "../../client/output-cursor";
import { SessionCursor } from "../../client/paging";
import { stripControlCharacters, transcribeEntry, type TranscriptLine } from "../../client/text/transcript";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { createMutex } from "../../lib/mutex";
import { showError } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import { logError } from "../ui/output-log";
import { sanitizeLine } from "../ui/sanitize";
import { waitForWindow } from "../window/presence";
import { type ChangeWatcher, watchChanges } from "../window/watch";

const TASK_TYPE = "superagent";
const CTRL_C = "\x03";
/** A window that reloads closes its terminals too, and is gone within this time. */
const RELOAD_GRACE_MS = 750;
const START_TIMEOUT_MS = 15_000;
const END_TIMEOUT_MS = 3000;
const MAX_TASK_GAP_MS = 2000;
/** A command's output is polled, because it causes no change notice. */
const OUTPUT_POLL_MS = 1000;
const ANSI_CODES = { person: "1", call: "36", output: "90", error: "31", plain: "0" };

/** The tasks come from tickets, so there are none to list or to start by hand. */
export function registerTaskProvider(): vscode.Disposable {
  return vscode.tasks.registerTaskProvider(TASK_TYPE, { provideTasks: () => [], resolveTask: () => undefined });
}

/** Shows each running ticket as a VS Code task, which only displays its Worker. On a hub, only this person's show. */
export function showWorkersAsTasks(client: ApiClient): vscode.Disposable {
  const terminals = new Map<string, WorkerTerminal>();
  const watcher = watchChanges(client, async () => {
    const { team } = await client.call("status", {});
    const running = (await client.call("openTickets", {})).filter(({ status }) => status === "running");
    for (const [id, terminal] of terminals) if (!running.some((ticket) => ticket.id === id)) terminal.refresh();
    for (const ticket of running) {
      if (team && ticket.requester !== team.person && !ticket.device?.startsWith(`${team.person}/`)) continue;
      if (ticket.stopping || terminals.has(ticket.id)) continue;
      const terminal = new WorkerTerminal(client, ticket, () => {
        terminals.delete(ticket.id);
        watcher.refresh();
      });
      terminals.set(ticket.id, terminal);
      runTask(client, ticket, terminal).catch(logError);
    }
  });
  return new vscode.Disposable(() => {
    watcher.dispose();
    for (const terminal of terminals.values()) terminal.end(0);
  });
}

/** VS Code loses the terminal of a task that is starting when another task starts or ends, so ours go one by one. */
const taskLock = createMutex();

/** Starting or ending a task keeps VS Code's window busy. The next task waits as long again, twice over, for the person. */
function withTaskLock(change: () => Promise<void>): Promise<void> {
  let tookMs = 0;
  const changed = taskLock(async () => {
    const startedAt = performance.now();
    await change().finally(() => (tookMs = performance.now() - startedAt));
  });
  void taskLock(() => systemClock.sleep(Math.min(2 * tookMs, MAX_TASK_GAP_MS), new AbortController().signal));
  return changed;
}

async function runTask(client: ApiClient, ticket: Ticket, terminal: WorkerTerminal): Promise<void> {
  const task = createTask(ticket, terminal);
  const isOurs = (execution: vscode.TaskExecution): boolean => execution.task.definition.run === task.definition.run;
  const ended = new AbortController();
  let started: vscode.TaskExecution | undefined;
  const listeners = vscode.Disposable.from(
    vscode.tasks.onDidStartTask(({ execution }) => isOurs(execution) && (started = execution)),
    vscode.tasks.onDidEndTask(({ execution }) => isOurs(execution) && ended.abort()),
  );
  try {
    await withTaskLock(async () => {
      if (terminal.isEnded || (await client.call("ticket", { ticket: ticket.id })).status !== "running") return;
      await vscode.tasks.executeTask(task);
      await systemClock.sleep(START_TIMEOUT_MS, AbortSignal.any([terminal.opened.signal, ended.signal]));
    });
  } finally {
    // Another extension's task can still make VS Code lose this one. Ending it makes way for a new one.
    if (!terminal.opened.signal.aborted) terminal.end(0);
    const exitCode = await terminal.exitCode;
    await withTaskLock(async () => {
      if (!started || ended.signal.aborted) return;
      if (terminal.opened.signal.aborted) terminal.exit(exitCode);
      else started.terminate();
      await systemClock.sleep(END_TIMEOUT_MS, ended.signal);
    });
    listeners.dispose();
  }
}

function createTask({ id, title }: Ticket, terminal: WorkerTerminal): vscode.Task {
  const execution = new vscode.CustomExecution(() => Promise.resolve(terminal));
  // VS Code treats equal definitions as one task, and the ticket's previous task may not have ended yet.
  const definition = { type: TASK_TYPE, ticket: id, run: randomUUID() };
  const name = `${shortId(id)} ${sanitizeLine(title, 50)}`;
  const task = new vscode.Task(definition, vscode.TaskScope.Workspace, name, "Superagent", execution, []);
  const reveal = vscode.TaskRevealKind.Never;
  task.presentationOptions = { reveal, focus: false, echo: false, clear: true, showReuseMessage: false };
  return task;
}

class WorkerTerminal implements vscode.Pseudoterminal {
  private readonly writes = new vscode.EventEmitter<string>();
  private readonly closes = new vscode.EventEmitter<number>();
  readonly onDidWrite = this.writes.event;
  readonly onDidClose = this.closes.event;
  /** Aborted when VS Code has opened the terminal. */
  readonly opened = new AbortController();
  private readonly ends = new vscode.EventEmitter<number>();
  /** Resolves when there is no more to show. The task goes on until `exit`. */
  readonly exitCode = new Promise<number>((resolve) => this.ends.event(resolve));
  private watcher: ChangeWatcher | undefined;
  private poll: NodeJS.Timeout | undefined;
  isEnded = false;

  constructor(
    private readonly client: ApiClient,
    private readonly ticket: Ticket,
    private readonly onEnd: () => void,
  ) {}

  open(): void {
    this.opened.abort();
    if (this.isEnded) return this.closes.fire(0);
    const { id, title } = this.ticket;
    const session = new SessionCursor(this.client, id);
    const output = new OutputCursor(this.client, id);
    this.poll = setInterval(() => this.refresh(), OUTPUT_POLL_MS);
    this.write({ tone: "person", text: t("Ticket {0}: {1}", shortId(id), stripControlCharacters(title)) });
    this.write({ tone: "output", text: t("To stop the ticket, terminate this task or press Ctrl+C here.") });
    const writeNewLines = async (): Promise<void> => {
      const { status } = await this.client.call("ticket", { ticket: id });
      for (const line of (await session.next()).flatMap(transcribeEntry)) this.write(line);
      for (const line of await output.next()) this.write(line);
      if (status === "running") return;
      this.write({ tone: "person", text: t("The ticket is {0}.", words.status({ status })) });
      this.end(status === "failed" ? 1 : 0);
    };
    this.watcher = watchChanges(this.client, writeNewLines, { isRelevant: (change) => change.session === id });
  }

  refresh(): void {
    this.watcher?.refresh();
  }

  /** VS Code calls this when a person terminates the task, but also, twice, when the window reloads. */
  close(): void {
    setTimeout(() => void waitForWindow().then(() => this.stopTicket()), RELOAD_GRACE_MS);
  }

  handleInput(data: string): void {
    if (data === CTRL_C) this.stopTicket();
  }

  end(exitCode: number): void {
    if (this.isEnded) return;
    this.isEnded = true;
    clearInterval(this.poll);
    this.watcher?.dispose();
    this.ends.fire(exitCode);
    this.onEnd();
  }

  exit(exitCode: number): void {
    this.closes.fire(exitCode);
  }

  private stopTicket(): void {
    if (!this.isEnded) this.client.call("stop", { ticket: this.ticket.id }).catch(showError);
  }

  private write({ tone, text }: TranscriptLine): void {
    this.writes.fire(`\x1b[${ANSI_CODES[tone]}m${text}\x1b[0m\r\n`);
  }
}
