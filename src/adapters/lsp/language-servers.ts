import { statSync } from "node:fs";
import { extname, isAbsolute, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { LookUpCall } from "../../domain/sessions/device-call";
import { getErrorMessage, UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { formatCount, toOneLine } from "../../lib/text";
import type { Clock } from "../../ports/clock";
import type { FileCallOf } from "../executor/file-tools";
import type { RunEnvironment } from "../sandbox/run-environment";
import type { StartLanguageClient } from "./client";
import { LanguageServer, type LanguageServerSpec, type SourceError, TYPESCRIPT_LANGUAGE_IDS } from "./language-server";
import { LanguageServerPool, type PooledServer } from "./server-pool";

const IDLE_TIMEOUT_MS = 300_000;
/** A server takes seconds of processor time to start, so an edit never replaces one that was used more recently. */
const MIN_IDLE_MS_FOR_EDIT = 120_000;
const ANSWER_TIMEOUT_MS = 60_000;
const MAX_ERRORS = 10;
const MAX_LOCATIONS = 50;
const PACKAGE_FOLDERS = ["node_modules", ".venv"];
const CONNECTION_LOST = /connection (got|is) (disposed|closed)|EPIPE|destroyed/i;
const UNRESOLVED_IMPORT =
  /^(Cannot find module '[^.]|Cannot find name .*type definitions|Import "[^.].* could not be resolved)/;

const UNCHECKED_NOTE = "\n[Not checked for errors: other tickets are using all language servers.]";

const pool = new LanguageServerPool();

/** A ticket's place in the pool. Its server starts at the first request. */
interface ServerLease extends PooledServer {
  server?: LanguageServer;
}

export interface LanguageServersDeps {
  /** The folder of Superagent's helper programs. */
  programs: string;
  clock: Clock;
  languageClient: StartLanguageClient;
}

/** A ticket's language servers. Each starts at its first use, and stops when it is idle for long or another needs room. */
export class LanguageServers {
  private readonly leases = new Map<string, ServerLease>();
  /** A server that has failed stays off for the rest of the run. This map holds the message for each. */
  private readonly failures = new Map<string, string>();
  private readonly mutex = createMutex();
  private idleTimer = new AbortController();
  /** The modification times of the package folders. Empty while no packages are installed. */
  private packagesFingerprint = "";

  constructor(
    private readonly environment: RunEnvironment,
    private readonly deps: LanguageServersDeps,
  ) {}

  /** Carries out a write or an edit, and adds to its result the errors that the change has caused or fixed. */
  changeFile(call: FileCallOf<"write" | "edit">, signal: AbortSignal): Promise<string> {
    const spec = this.findSpec(call.path);
    // Sub-agents can edit at the same time, and each edit reads the file before it writes.
    return this.mutex(async () => {
      const { environment } = this;
      if (!spec || this.failures.has(spec.name))
        return environment.useFiles((files) => files.runFileCall(call, signal));
      const { oldText, result, newText } = await environment.useFiles(async (files) => ({
        oldText: await files.readSourceFile(call.path),
        result: await files.runFileCall(call, signal),
        newText: await files.readSourceFile(call.path),
      }));
      if (newText === undefined) return result;
      const lease = this.findLease(spec) ?? this.tryTakeLease(spec);
      if (!lease) return result + UNCHECKED_NOTE;
      const file = this.toAbsolute(call.path);
      const compareErrors = async (server: LanguageServer): Promise<string> => {
        const before = oldText === undefined ? [] : await server.findErrors(file, oldText);
        return describeErrorChanges(before, await server.findErrors(file, newText), this.packagesFingerprint !== "");
      };
      const describeFailure = (error: unknown): string => `\n[${getErrorMessage(error)}]`;
      return result + (await this.ask(spec, lease, compareErrors).catch(describeFailure));
    });
  }

  async lookUp({ path, symbol, line, find }: LookUpCall, signal: AbortSignal): Promise<string> {
    const spec = this.findSpec(path);
    if (!spec) throw new UserError(`No language server is set up for ${extname(path) || path}. Use search.`);
    const text = await this.readSource(path);
    if (text === undefined) throw new UserError(`${path} is not a source file in your worktree.`);
    const position = findSymbolPosition(text, symbol, line);
    if (!position) throw new UserError(`${symbol} does not occur ${line ? `on line ${line} of` : "in"} ${path}.`);
    const locations = await this.mutex(async () => {
      if (this.failures.has(spec.name)) throw new UserError(this.failures.get(spec.name));
      const lease = this.findLease(spec) ?? (await this.waitForLease(spec, signal));
      return this.ask(spec, lease, (server) => server.findLocations(this.toAbsolute(path), text, find, position));
    });
    const shown = locations.slice(0, MAX_LOCATIONS);
    const quotes = shown.map(({ uri, range }) => this.quoteLine(fileURLToPath(uri), range.start.line));
    const lines = await Promise.all(quotes);
    if (locations.length > MAX_LOCATIONS) lines.push(`[and ${locations.length - MAX_LOCATIONS} more]`);
    if (locations.length === 0) lines.push(`The language server knows no ${find} of ${symbol}.`);
    if (find === "references") lines.push("[Untyped code and other projects may have more; search finds those.]");
    return lines.join("\n");
  }

  close(): void {
    this.idleTimer.abort();
    for (const lease of this.leases.values()) lease.stop();
  }

  /** A server from the settings wins over the built-in one. An empty command there turns the language off. */
  private findSpec(path: string): LanguageServerSpec | undefined {
    const extension = extname(path);
    for (const [name, { command, extensions }] of Object.entries(this.environment.settings().languageServers))
      if (extensions.includes(extension)) return command.length > 0 ? { name, command } : undefined;
    if (!TYPESCRIPT_LANGUAGE_IDS[extension]) return undefined;
    const command = ["node", join(this.deps.programs, "typescript-server", "lib", "cli.mjs"), "--stdio"];
    return { name: "TypeScript", command, tsserverPath: join(this.deps.programs, "typescript", "lib", "tsserver.js") };
  }

  private findLease({ name }: LanguageServerSpec): ServerLease | undefined {
    const lease = this.leases.get(name);
    if (lease) pool.markBusy(lease);
    return lease;
  }

  private tryTakeLease({ name }: LanguageServerSpec): ServerLease | undefined {
    const lease = this.createLease(name);
    if (pool.tryAdd(lease, this.deps.clock.now() - MIN_IDLE_MS_FOR_EDIT)) return lease;
    lease.stop();
    return undefined;
  }

  private async waitForLease({ name }: LanguageServerSpec, signal: AbortSignal): Promise<ServerLease> {
    // The idle timer would end this lease too, and then nothing would stop its server.
    this.idleTimer.abort();
    const lease = this.createLease(name);
    await pool.add(lease, signal).catch((error: unknown) => {
      lease.stop();
      throw error;
    });
    return lease;
  }

  private createLease(name: string): ServerLease {
    const releaseSandbox = this.environment.keepOpen();
    const lease: ServerLease = {
      stop: () => {
        if (this.leases.get(name) === lease) this.leases.delete(name);
        pool.remove(lease);
        lease.server?.stop();
        releaseSandbox();
      },
    };
    this.leases.set(name, lease);
    return lease;
  }

  private async ask<T>(
    spec: LanguageServerSpec,
    lease: ServerLease,
    request: (server: LanguageServer) => Promise<T>,
  ): Promise<T> {
    const { name } = spec;
    const { clock } = this.deps;
    this.restartIfPackagesChanged();
    this.idleTimer.abort();
    this.idleTimer = new AbortController();
    const { signal } = this.idleTimer;
    const answerTimer = new AbortController();
    const timeout = clock
      .sleep(ANSWER_TIMEOUT_MS, AbortSignal.any([signal, answerTimer.signal]))
      .then(() => Promise.reject(new Error("it did not answer")));
    try {
      return await Promise.race([this.getOrStartServer(spec, lease).then(request), timeout]);
    } catch (error) {
      const message = getErrorMessage(error);
      const hasExited = CONNECTION_LOST.test(message);
      const reason = hasExited ? `${spec.command[0]} has ended, or is not installed.` : toOneLine(message, 300);
      lease.stop();
      this.failures.set(name, `The ${name} language server is off for now: ${reason}`);
      throw new UserError(this.failures.get(name));
    } finally {
      answerTimer.abort();
      pool.markIdle(lease, clock.now());
      void clock.sleep(IDLE_TIMEOUT_MS, signal).then(() => signal.aborted || this.close());
    }
  }

  /** A running server takes seconds to see new packages, and reports them as missing until then. */
  private restartIfPackagesChanged(): void {
    const times = PACKAGE_FOLDERS.map((name) => statSync(this.toAbsolute(name), { throwIfNoEntry: false })?.mtimeMs);
    if (times.join("") === this.packagesFingerprint) return;
    this.packagesFingerprint = times.join("");
    for (const lease of this.leases.values()) {
      lease.server?.stop();
      lease.server = undefined;
    }
  }

  private async getOrStartServer(spec: LanguageServerSpec, lease: ServerLease): Promise<LanguageServer> {
    if (lease.server) return lease.server;
    const { executor, whyNoSandbox } = await this.environment.getProgramExecutor();
    // The request can time out while the sandbox starts, and a server started after that would be outside the pool.
    if (this.leases.get(spec.name) !== lease) throw new Error("it was stopped.");
    // Other servers may run the project's code, such as build scripts and plug-ins. The built-in server does not.
    if (whyNoSandbox && !spec.tsserverPath && this.environment.settings().sandbox.mode !== "off")
      throw new Error("there is no sandbox to run it in.");
    const streams = executor.startServer(spec.command);
    const server = new LanguageServer(spec, streams, this.environment.worktree.path, this.deps.languageClient);
    streams.output.on("close", () => lease.server === server && lease.stop());
    lease.server = server;
    return server;
  }

  private async quoteLine(file: string, lineIndex: number): Promise<string> {
    const path = relative(this.environment.worktree.path, file);
    const source = (await this.readSource(file))?.split("\n")[lineIndex] ?? "";
    return `${path.startsWith("..") || isAbsolute(path) ? file : path}:${lineIndex + 1}: ${toOneLine(source, 200)}`;
  }

  private readSource(path: string): Promise<string | undefined> {
    return this.environment.useFiles((files) => files.readSourceFile(path));
  }

  private toAbsolute(path: string): string {
    return resolve(this.environment.worktree.path, path);
  }
}

/** Errors are compared by their messages, since an edit moves the old errors to other lines. */
function subtractErrors(errors: SourceError[], removed: SourceError[]): SourceError[] {
  const remaining = [...errors];
  for (const { message } of removed) {
    const index = remaining.findIndex((error) => error.message === message);
    if (index >= 0) remaining.splice(index, 1);
  }
  return remaining;
}

function describeErrorChanges(before: SourceError[], after: SourceError[], hasPackages: boolean): string {
  const added = subtractErrors(after, before);
  const fixedCount = subtractErrors(before, after).length;
  const lines = added.slice(0, MAX_ERRORS).map(({ line, message }) => `line ${line}: ${toOneLine(message, 400)}`);
  const notes = [
    fixedCount > 0 && `\n${formatCount(fixedCount, "error")} mended, ${after.length} left in the file.`,
    added.length > 0 && `\n${formatCount(added.length, "new error")}:\n${lines.join("\n")}`,
    !hasPackages &&
      added.some(({ message }) => UNRESOLVED_IMPORT.test(message)) &&
      "\n[No packages are installed yet.]",
  ];
  return notes.filter(Boolean).join("");
}

/** Points at the last part of a dotted name. A line of code is preferred, since a comment has no definition. */
function findSymbolPosition(text: string, symbol: string, lineNumber: number | undefined): object | undefined {
  const word = new RegExp(`(?<![\\w$])${symbol.replace(/[^\w]/g, "\\$&")}(?![\\w$])`);
  const allHits = text.split("\n").flatMap((source, index) => (word.test(source) ? { source, index } : []));
  const hits = allHits.filter(({ index }) => lineNumber === undefined || index === lineNumber - 1);
  const hit = hits.find(({ source }) => !/^\s*(\/[/*]|\*|#)/.test(source)) ?? hits[0];
  return hit && { line: hit.index, character: hit.source.search(word) + symbol.lastIndexOf(".") + 1 };
}
