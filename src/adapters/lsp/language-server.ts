import { basename, extname } from "node:path";
import { pathToFileURL } from "node:url";
import {
  type DataCallback,
  type Disposable,
  Message,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import * as z from "zod";
import { disablePartialMessageTimer } from "../../lib/rpc/reader";
import type { ServerStreams } from "../executor/executor";
import type { LanguageConnection, StartLanguageClient } from "./client";

/** A server that publishes diagnostics never says that it has finished, and may send an empty list first. */
const DIAGNOSTICS_DEBOUNCE_MS = 300;
const ERROR_SEVERITY = 1;

/** The built-in TypeScript server handles these extensions. */
export const TYPESCRIPT_LANGUAGE_IDS: Partial<Record<string, string>> = {
  ".ts": "typescript",
  ".mts": "typescript",
  ".cts": "typescript",
  ".tsx": "typescriptreact",
  ".js": "javascript",
  ".mjs": "javascript",
  ".cjs": "javascript",
  ".jsx": "javascriptreact",
};

const LspRange = z.object({ start: z.object({ line: z.number() }) });
const LspLocation = z.object({ uri: z.string(), range: LspRange });
type LspLocation = z.infer<typeof LspLocation>;
const PublishedDiagnostics = z.object({
  uri: z.string(),
  version: z.number().nullish(),
  diagnostics: z.array(z.object({ range: LspRange, severity: z.number().optional(), message: z.string() })),
});
const TsDiagnostics = z.object({ body: z.array(LspRange.extend({ text: z.string(), category: z.string() })) });

export interface SourceError {
  line: number;
  message: string;
}

export interface LanguageServerSpec {
  name: string;
  command: string[];
  /** Only the built-in TypeScript server has this path. */
  tsserverPath?: string;
}

/** Passes only responses to the client. A server in a sandbox must not make the editor edit, open or show anything. */
class ResponseOnlyReader extends StreamMessageReader {
  onOtherMessage: (message: Message) => void = () => undefined;

  override listen(callback: DataCallback): Disposable {
    return super.listen((message) => (Message.isResponse(message) ? callback(message) : this.onOtherMessage(message)));
  }
}

/** One language server for one worktree. A file is open only during a request, so the server has no stale copy. */
export class LanguageServer {
  private documentVersion = 0;
  private onDiagnostics: ((published: z.infer<typeof PublishedDiagnostics>) => void) | undefined;
  private readonly connection: Promise<LanguageConnection>;

  constructor(
    private readonly spec: LanguageServerSpec,
    private readonly streams: ServerStreams,
    worktree: string,
    startClient: StartLanguageClient,
  ) {
    const reader = disablePartialMessageTimer(new ResponseOnlyReader(streams.output));
    const writer = new StreamMessageWriter(streams.input);
    reader.onOtherMessage = (message) => {
      if (Message.isRequest(message))
        writer.write({ jsonrpc: "2.0", id: message.id, result: null } as Message).catch(() => undefined);
      const published = Message.isNotification(message) && PublishedDiagnostics.safeParse(message.params).data;
      if (published) this.onDiagnostics?.(published);
    };
    const rootUri = pathToFileURL(worktree).href;
    const tsserver = { path: spec.tsserverPath, useSyntaxServer: "never" };
    const parameters = {
      // Superagent's process id means nothing inside a sandbox, and a server that cannot find the process exits.
      processId: null,
      // This field is deprecated, but the protocol still requires it, and many servers read nothing else.
      rootUri,
      workspaceFolders: [{ uri: rootUri, name: basename(worktree) }],
      capabilities: { textDocument: { publishDiagnostics: { versionSupport: true } } },
      initializationOptions: tsserver.path ? { disableAutomaticTypingAcquisition: true, tsserver } : {},
    };
    this.connection = startClient({ reader, writer }, parameters);
  }

  /** Finds the errors that the file would have with this text. */
  findErrors(file: string, text: string): Promise<SourceError[]> {
    const uri = pathToFileURL(file).href;
    const published = this.spec.tsserverPath ? undefined : this.waitForDiagnostics(uri, this.documentVersion + 1);
    return this.withOpenFile(file, text, (connection) => published ?? requestTypeScriptErrors(connection, uri));
  }

  findLocations(
    file: string,
    text: string,
    kind: "definition" | "references",
    position: object,
  ): Promise<LspLocation[]> {
    const textDocument = { uri: pathToFileURL(file).href };
    const parameters = { textDocument, position, context: { includeDeclaration: true } };
    return this.withOpenFile(file, text, async (connection) => {
      // The response is one location, a list of them, or null.
      const response = await connection.sendRequest(`textDocument/${kind}`, parameters);
      return response === null ? [] : z.array(LspLocation).parse([response].flat());
    });
  }

  stop(): void {
    this.streams.input.destroy();
    this.streams.output.destroy();
    this.connection.then((connection) => connection.dispose()).catch(() => undefined);
  }

  private async withOpenFile<T>(file: string, text: string, ask: (to: LanguageConnection) => Promise<T>): Promise<T> {
    const connection = await this.connection;
    const uri = pathToFileURL(file).href;
    const languageId = TYPESCRIPT_LANGUAGE_IDS[extname(file)] ?? this.spec.name;
    const textDocument = { uri, languageId, version: ++this.documentVersion, text };
    await connection.sendNotification("textDocument/didOpen", { textDocument });
    const answer = await ask(connection);
    await connection.sendNotification("textDocument/didClose", { textDocument: { uri } });
    return answer;
  }

  private waitForDiagnostics(uri: string, version: number): Promise<SourceError[]> {
    return new Promise((resolve) => {
      let timer: NodeJS.Timeout | undefined;
      this.onDiagnostics = (published) => {
        if (decodeURIComponent(published.uri).toLowerCase() !== decodeURIComponent(uri).toLowerCase()) return;
        if ((published.version ?? version) !== version) return;
        const errors = published.diagnostics
          .filter(({ severity = ERROR_SEVERITY }) => severity === ERROR_SEVERITY)
          .map(({ range, message }) => ({ line: range.start.line + 1, message }));
        clearTimeout(timer);
        timer = setTimeout(() => resolve(errors), DIAGNOSTICS_DEBOUNCE_MS);
      };
    });
  }
}

/** TypeScript's server can be asked for errors directly, which is exact and takes milliseconds. */
async function requestTypeScriptErrors(connection: LanguageConnection, file: string): Promise<SourceError[]> {
  const errors: SourceError[] = [];
  for (const request of ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"]) {
    const parameters = { command: "typescript.tsserverRequest", arguments: [request, { file }] };
    const { body } = TsDiagnostics.parse(await connection.sendRequest("workspace/executeCommand", parameters));
    for (const { start, text, category } of body)
      if (category === "error") errors.push({ line: start.line, message: text });
  }
  return errors;
}
