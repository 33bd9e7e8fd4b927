import type {
  BoardRequest,
  MessageFromBoard,
  MessageToBoard,
  MethodInput,
  MethodName,
  MethodOutput,
} from "../../src/api/board";

declare function acquireVsCodeApi(): {
  postMessage(message: MessageFromBoard): void;
  getState(): Record<string, unknown> | undefined;
  setState(state: Record<string, unknown>): void;
};

export const vscodeApi = acquireVsCodeApi();

let lastId = 0;

export function onEditorMessage(listener: (message: MessageToBoard) => void): () => void {
  const receive = ({ data }: MessageEvent<MessageToBoard>): void => listener(data);
  window.addEventListener("message", receive);
  return () => window.removeEventListener("message", receive);
}

export function askEditor(body: BoardRequest): Promise<unknown> {
  const id = ++lastId;
  return new Promise((resolve, reject) => {
    const stop = onEditorMessage((message) => {
      if (message.kind !== "answer" || message.id !== id) return;
      stop();
      if ("error" in message.answer) reject(new Error(message.answer.error));
      else resolve(message.answer.value);
    });
    vscodeApi.postMessage({ id, request: body });
  });
}

export function callApi<N extends MethodName>(name: N, input: MethodInput<N>): Promise<MethodOutput<N>> {
  return askEditor({ kind: "call", name, input }) as Promise<MethodOutput<N>>;
}

export function runCommand(
  name: Extract<BoardRequest, { kind: "command" }>["command"],
  subject?: string,
): Promise<unknown> {
  return askEditor({ kind: "command", command: name, subject });
}
