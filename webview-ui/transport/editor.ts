import type {
  BoardRequest,
  MessageFromBoard,
  MessageToBoard,
  MethodInput,
  MethodName,
  MethodOutput,
} from "../../src/api/board";

declare function acquireVsCodeApi(): {
  postMessage(messages: MessageFromBoard[]): void;
  getState(): Record<string, unknown> | undefined;
  setState(state: Record<string, unknown>): void;
};

export const vscodeApi = acquireVsCodeApi();

let lastId = 0;
const unsent: MessageFromBoard[] = [];

export function onEditorMessage(listener: (message: MessageToBoard) => void): () => void {
  const receive = ({ data }: MessageEvent<unknown>): void => {
    if (Array.isArray(data)) for (const message of data as MessageToBoard[]) listener(message);
  };
  window.addEventListener("message", receive);
  return () => window.removeEventListener("message", receive);
}

export function askEditor(request: BoardRequest): Promise<unknown> {
  const id = ++lastId;
  return new Promise((resolve, reject) => {
    const unsubscribe = onEditorMessage((message) => {
      if (message.kind !== "answer" || message.id !== id) return;
      unsubscribe();
      if ("error" in message.answer) reject(new Error(message.answer.error));
      else resolve(message.answer.value);
    });
    // One change makes the page ask many questions, and each message costs the window time.
    if (unsent.push({ id, request }) === 1) queueMicrotask(() => vscodeApi.postMessage(unsent.splice(0)));
  });
}

export function callApi<N extends MethodName>(name: N, input: MethodInput<N>): Promise<MethodOutput<N>> {
  return askEditor({ kind: "call", name, input }) as Promise<MethodOutput<N>>;
}

export function queryApi<N extends MethodName>(name: N, input: MethodInput<N>): Promise<MethodOutput<N>> {
  return askEditor({ kind: "call", name, input, isRefresh: true }) as Promise<MethodOutput<N>>;
}

type BoardCommand = Extract<BoardRequest, { kind: "command" }>["command"];

export function runCommand(command: BoardCommand, subject?: string): Promise<unknown> {
  return askEditor({ kind: "command", command, subject });
}

/** Every failed request rejects with an `Error`. */
export function describeError(error: unknown): string {
  return (error as Error).message;
}
