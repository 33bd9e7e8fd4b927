import type { BoardRequest, FromBoard, Input, Name, Output, ToBoard } from "../src/api/board";

declare function acquireVsCodeApi(): {
  postMessage(message: FromBoard): void;
  getState(): Record<string, unknown> | undefined;
  setState(state: Record<string, unknown>): void;
};

export const editor = acquireVsCodeApi();

let lastId = 0;

export function onMessage(listener: (message: ToBoard) => void): () => void {
  const receive = ({ data }: MessageEvent<ToBoard>): void => listener(data);
  window.addEventListener("message", receive);
  return () => window.removeEventListener("message", receive);
}

export function request(body: BoardRequest): Promise<unknown> {
  const id = ++lastId;
  return new Promise((resolve, reject) => {
    const stop = onMessage((message) => {
      if (message.kind !== "answer" || message.id !== id) return;
      stop();
      if ("error" in message.answer) reject(new Error(message.answer.error));
      else resolve(message.answer.value);
    });
    editor.postMessage({ id, request: body });
  });
}

export function call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>> {
  return request({ kind: "call", name, input }) as Promise<Output<N>>;
}

export function command(
  name: Extract<BoardRequest, { kind: "command" }>["command"],
  subject?: string,
): Promise<unknown> {
  return request({ kind: "command", command: name, subject });
}
