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

/** A server that pushes diagnostics never says that it has finished, and may send an empty list first. */
const DIAGNOSTICS_DEBOUNCE_MS = 300;
const ERROR_SEVERITY = 1;

const LANGUAGE_IDS: Partial<Record<string, string>> = {
  ".ts": "typescript",
  ".mts": "typescript",
  ".cts": "typescript",
  ".tsx": "typescriptreact",
  ".js": "javascript",
  ".mjs": "javascript",
  ".cjs": "javascript",
  ".jsx": "javascriptreact",
};
export const TYPESCRIPT_EXTENSIONS = Object.keys(LANGUAGE_IDS);

const LspRange = z.object({ start: z.object({ line: z.number() }) });
const LspLocation = z.object({ uri: z.string(), range: LspRange });
const LspLocations = z.union([
  z.array(LspLocation),
  LspLocation.transform((one) => [one]),
  z.null().transform(() => []),
]);
const PublishedDiagnostics = z.object({
  uri: z.string(),
  version: z.number().nullish(),
  diagnostics: z.array(z.object({ range: LspRange, severity: z.number().optional(), message: z.string() })),
});
const TsDiagnostics = z.object({
  body: z.array(z.object({ start: z.object({ line: z.number() }), text: z.string(), category: z.string() })),
});

export interface SourceError {
  line: number;
  message: string;
}

export interface LanguageServerSpec {
  name: string;
  command: string[];
  /** The built-in server's path to TypeScript. */
  tsserverPath?: string;
}

type DiagnosticsListener = (published: z.infer<typeof PublishedDiagnostics>) => void;

/** Lets only answers through to the client. A server in a sandbox must not get the editor to edit, open or show anything. */
class ResponseOnlyReader extends StreamMessageReader {
  onOther: (message: Message) => void = () => undefined;

  override listen(callback: DataCallback): Disposable {
    return super.listen((message) => (Message.isResponse(message) ? callback(message) : this.onOther(message)));
  }
}

/** One language server for one worktree. A file is open only while it is being asked about, so none goes stale. */
export class LanguageServer {
  private version = 0;
  private onPublished: DiagnosticsListener | undefined;
  private readonly connection: Promise<LanguageConnection>;

  constructor(
    private readonly language: LanguageServerSpec,
    private readonly process: ServerStreams,
    worktree: string,
    client: StartLanguageClient,
  ) {
    const reader = disablePartialMessageTimer(new ResponseOnlyReader(process.output));
    const writer = new StreamMessageWriter(process.input);
    reader.onOther = (message) => {
      if (Message.isRequest(message))
        writer.write({ jsonrpc: "2.0", id: message.id, result: null } as Message).catch(() => undefined);
      const published = Message.isNotification(message) && PublishedDiagnostics.safeParse(message.params).data;
      if (published) this.onPublished?.(published);
    };
    const uri = pathToFileURL(worktree).href;
    const { tsserverPath: path } = language;
    this.connection = client(
      { reader, writer },
      {
        // Our process id means nothing inside a sandbox, and a server that cannot find it exits.
        processId: null,
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- The protocol still requires it, and many servers read nothing else.
        rootUri: uri,
        workspaceFolders: [{ uri, name: basename(worktree) }],
        capabilities: { textDocument: { publishDiagnostics: { versionSupport: true } } },
        initializationOptions: path
          ? { disableAutomaticTypingAcquisition: true, tsserver: { path, useSyntaxServer: "never" } }
          : {},
      },
    );
  }

  /** The errors in each version of a file, in turn. */
  async findErrors(file: string, versions: string[]): Promise<SourceError[][]> {
    const found: SourceError[][] = [];
    for (const text of versions) {
      const uri = pathToFileURL(file).href;
      const pushed = this.language.tsserverPath ? undefined : this.pushed(uri, this.version + 1);
      found.push(await this.withOpen(file, text, (connection) => pushed ?? requestTypeScriptErrors(connection, uri)));
    }
    return found;
  }

  findLocations(
    file: string,
    text: string,
    find: "definition" | "references",
    position: object,
  ): Promise<z.infer<typeof LspLocation>[]> {
    return this.withOpen(file, text, async (connection) => {
      const parameters = {
        textDocument: { uri: pathToFileURL(file).href },
        position,
        context: { includeDeclaration: true },
      };
      return LspLocations.parse(await connection.sendRequest(`textDocument/${find}`, parameters));
    });
  }

  stop(): void {
    this.process.input.destroy();
    this.process.output.destroy();
    this.connection.then((connection) => connection.dispose()).catch(() => undefined);
  }

  private async withOpen<T>(
    file: string,
    text: string,
    ask: (connection: LanguageConnection) => Promise<T>,
  ): Promise<T> {
    const connection = await this.connection;
    const uri = pathToFileURL(file).href;
    const languageId = LANGUAGE_IDS[extname(file)] ?? this.language.name;
    await connection.sendNotification("textDocument/didOpen", {
      textDocument: { uri, languageId, version: ++this.version, text },
    });
    const answer = await ask(connection);
    await connection.sendNotification("textDocument/didClose", { textDocument: { uri } });
    return answer;
  }

  private pushed(uri: string, version: number): Promise<SourceError[]> {
    return new Promise((resolve) => {
      let timer: NodeJS.Timeout | undefined;
      this.onPublished = (published) => {
        if (decodeURIComponent(published.uri).toLowerCase() !== decodeURIComponent(uri).toLowerCase()) return;
        if ((published.version ?? version) !== version) return;
        const errors = published.diagnostics.filter(({ severity = ERROR_SEVERITY }) => severity === ERROR_SEVERITY);
        clearTimeout(timer);
        timer = setTimeout(
          () => resolve(errors.map(({ range, message }) => ({ line: range.start.line + 1, message }))),
          DIAGNOSTICS_DEBOUNCE_MS,
        );
      };
    });
  }
}

/** TypeScript's server can be asked directly, which is exact and takes milliseconds. */
async function requestTypeScriptErrors(connection: LanguageConnection, file: string): Promise<SourceError[]> {
  const problems: SourceError[] = [];
  for (const request of ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"]) {
    const parameters = { command: "typescript.tsserverRequest", arguments: [request, { file }] };
    const { body } = TsDiagnostics.parse(await connection.sendRequest("workspace/executeCommand", parameters));
    for (const { start, text, category } of body)
      if (category === "error") problems.push({ line: start.line, message: text });
  }
  return problems;
}
