import { statSync } from "node:fs";
import { extname, isAbsolute, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { FileCall, LookUpCall } from "../../domain/sessions/device-call";
import { getErrorMessage, UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { formatCount, toOneLine } from "../../lib/text";
import type { LocalDeviceDeps } from "../device/settings";
import type { RunEnvironment } from "../sandbox/run-environment";
import { LanguageServer, type LanguageServerSpec, type SourceError, TYPESCRIPT_EXTENSIONS } from "./language-server";

const IDLE_TIMEOUT_MS = 300_000;
const ANSWER_TIMEOUT_MS = 60_000;
const MAX_ERRORS = 10;
const MAX_LOCATIONS = 50;
const PACKAGE_FOLDERS = ["node_modules", ".venv"];
const UNRESOLVED_IMPORT =
  /^(Cannot find module '[^.]|Cannot find name .*type definitions|Import "[^.].* could not be resolved)/;

/** A ticket's language servers. Each starts at its first use, and stops when all have been idle for a while. */
export class LanguageServers {
  private readonly servers = new Map<string, LanguageServer>();
  /** Why each server that has failed is left alone for the rest of the run. */
  private readonly broken = new Map<string, string>();
  private readonly inTurn = createMutex();
  private idle = new AbortController();
  private packages = "";

  constructor(
    private readonly workshop: RunEnvironment,
    private readonly parts: LocalDeviceDeps,
  ) {}

  /** Makes a write or an edit, and adds to its result the errors that it has brought into the file. */
  changeFile(call: Extract<FileCall, { op: "write" | "edit" }>, signal: AbortSignal): Promise<string> {
    const language = this.languageOf(call.path);
    // Sub-agents edit at the same time, and an edit is a read and a write.
    return this.inTurn(async () => {
      const bench = await this.workshop.getFileExecutor();
      if (!language || this.broken.has(language.name)) return bench.runFileCall(call, signal);
      const before = await bench.readSourceFile(call.path);
      const result = await bench.runFileCall(call, signal);
      const after = await bench.readSourceFile(call.path);
      if (after === undefined) return result;
      const versions = before === undefined ? [after] : [before, after];
      const found = await this.ask(language, (server) => server.findErrors(this.fileOf(call.path), versions)).catch(
        getErrorMessage,
      );
      if (typeof found === "string") return `${result}\n[${found}]`;
      const [now = [], earlier = []] = found.reverse();
      return result + describeErrorChanges(now, earlier, this.packages !== "");
    });
  }

  async lookUp({ path, symbol, line, find }: LookUpCall): Promise<string> {
    const language = this.languageOf(path);
    if (!language) throw new UserError(`No language server is set up for ${extname(path) || path}. Use search.`);
    const text = await (await this.workshop.getFileExecutor()).readSourceFile(path);
    if (text === undefined) throw new UserError(`${path} is not a source file in your worktree.`);
    const position = findSymbolPosition(text, symbol, line);
    if (!position) throw new UserError(`${symbol} does not occur ${line ? `on line ${line} of` : "in"} ${path}.`);
    const locations = await this.inTurn(() =>
      this.ask(language, (server) => server.findLocations(this.fileOf(path), text, find, position)),
    );
    const bench = await this.workshop.getFileExecutor();
    const shown = locations.slice(0, MAX_LOCATIONS).map(async ({ uri, range: { start } }) => {
      const file = fileURLToPath(uri);
      const inside = relative(this.workshop.worktree.path, file);
      const source = (await bench.readSourceFile(file))?.split("\n")[start.line] ?? "";
      return `${inside.startsWith("..") || isAbsolute(inside) ? file : inside}:${start.line + 1}: ${toOneLine(source, 200)}`;
    });
    const more = locations.length > MAX_LOCATIONS ? [`[and ${locations.length - MAX_LOCATIONS} more]`] : [];
    const found = [...(await Promise.all(shown)), ...more].join("\n");
    const caveat =
      find === "references" ? "\n[Untyped code and other projects may have more; search finds those.]" : "";
    return (found || `The language server knows no ${find} of ${symbol}.`) + caveat;
  }

  close(): void {
    this.idle.abort();
    for (const server of this.servers.values()) server.stop();
    this.servers.clear();
  }

  private languageOf(path: string): LanguageServerSpec | undefined {
    const { settings, programs } = this.parts;
    const extension = extname(path);
    const own = Object.entries(settings().languageServers).find(([, { extensions }]) => extensions.includes(extension));
    if (own) return own[1].command.length > 0 ? { name: own[0], command: own[1].command } : undefined;
    if (!TYPESCRIPT_EXTENSIONS.includes(extension)) return undefined;
    const command = ["node", join(programs, "typescript-server", "lib", "cli.mjs"), "--stdio"];
    return { name: "TypeScript", command, tsserverPath: join(programs, "typescript", "lib", "tsserver.js") };
  }

  private async ask<T>(language: LanguageServerSpec, question: (server: LanguageServer) => Promise<T>): Promise<T> {
    const { name } = language;
    const { clock } = this.parts;
    if (this.broken.has(name)) throw new UserError(this.broken.get(name));
    this.noticeInstalls();
    this.idle.abort();
    const { signal } = (this.idle = new AbortController());
    const answered = new AbortController();
    const late = clock
      .sleep(ANSWER_TIMEOUT_MS, AbortSignal.any([signal, answered.signal]))
      .then(() => Promise.reject(new Error("it did not answer")));
    try {
      return await Promise.race([this.serverOf(language).then(question), late]);
    } catch (error) {
      const gone = /connection (got|is) (disposed|closed)|EPIPE|destroyed/i.test(getErrorMessage(error));
      const why = gone
        ? `${language.command[0]} has ended, or is not installed.`
        : toOneLine(getErrorMessage(error), 300);
      this.servers.get(name)?.stop();
      this.servers.delete(name);
      this.broken.set(name, `The ${name} language server is off for now: ${why}`);
      throw new UserError(this.broken.get(name));
    } finally {
      answered.abort();
      void clock.sleep(IDLE_TIMEOUT_MS, signal).then(() => signal.aborted || this.close());
    }
  }

  /** A running server takes seconds to see new packages, and reports them missing until then. */
  private noticeInstalls(): void {
    const times = PACKAGE_FOLDERS.map((name) => statSync(this.fileOf(name), { throwIfNoEntry: false })?.mtimeMs);
    if (times.join("") !== this.packages) this.close();
    this.packages = times.join("");
  }

  private async serverOf(language: LanguageServerSpec): Promise<LanguageServer> {
    const known = this.servers.get(language.name);
    if (known) return known;
    const { bench, bare } = await this.workshop.getProgramExecutor();
    // Other servers may run the project's code, as build scripts and plug-ins. Ours does not.
    if (bare && !language.tsserverPath && this.parts.settings().sandbox.mode !== "off")
      throw new Error("there is no sandbox to run it in.");
    const process = bench.startServer(language.command);
    const server = new LanguageServer(language, process, this.workshop.worktree.path, this.parts.languageClient);
    process.output.on("close", () => this.servers.get(language.name) === server && this.servers.delete(language.name));
    this.servers.set(language.name, server);
    return server;
  }

  private fileOf(path: string): string {
    return resolve(this.workshop.worktree.path, path);
  }
}

/** By their words, since an edit moves the lines of the old ones. */
function subtractErrors(now: SourceError[], earlier: SourceError[]): SourceError[] {
  const old = earlier.map(({ message }) => message);
  return now.filter(({ message }) => !old.includes(message) || old.splice(old.indexOf(message), 1).length === 0);
}

function describeErrorChanges(now: SourceError[], earlier: SourceError[], installed: boolean): string {
  const problems = subtractErrors(now, earlier);
  const mended = subtractErrors(earlier, now).length;
  const lines = problems.slice(0, MAX_ERRORS).map(({ line, message }) => `line ${line}: ${toOneLine(message, 400)}`);
  return [
    mended > 0 && `\n${formatCount(mended, "error")} mended, ${now.length} left in the file.`,
    problems.length > 0 && `\n${formatCount(problems.length, "new error")}:\n${lines.join("\n")}`,
    !installed &&
      problems.some(({ message }) => UNRESOLVED_IMPORT.test(message)) &&
      "\n[No packages are installed yet.]",
  ]
    .filter(Boolean)
    .join("");
}

/** The last part of a dotted name, on a line of code if there is one, since a comment has no definition. */
function findSymbolPosition(
  text: string,
  symbol: string,
  wanted: number | undefined,
): { line: number; character: number } | undefined {
  const word = new RegExp(`(?<![\\w$])${symbol.replace(/[^\w]/g, "\\$&")}(?![\\w$])`);
  const hits = text.split("\n").flatMap((source, line) => {
    const at = wanted === undefined || line === wanted - 1 ? source.search(word) : -1;
    return at < 0
      ? []
      : [{ line, character: at + symbol.lastIndexOf(".") + 1, comment: /^\s*(\/[/*]|\*|#)/.test(source) }];
  });
  const hit = hits.find(({ comment }) => !comment) ?? hits[0];
  return hit && { line: hit.line, character: hit.character };
}
