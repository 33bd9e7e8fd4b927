import { randomUUID } from "node:crypto";
import type { SessionUpdate, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk";
import * as z from "zod";
import type { EntryOf, SessionEntry } from "../../../domain/sessions/entry";
import type { ToolCall } from "../../../domain/sessions/model";
import { NO_SPEND } from "../../../domain/sessions/spend";
import { truncateMiddle } from "../../../lib/text";
import { MCP_SERVER_NAME } from "../program";

const MAX_TEXT_LENGTH = 24_000;
const MAX_ARGUMENT_LENGTH = 2000;
/** Text is recorded with the next step, or once the agent has added none for this long. */
const TEXT_PAUSE_MS = 2000;
/** Claude Code sends a command's output as one block of Markdown code. */
const CODE_BLOCK = /^(`{3,})\w*\n(?<code>[^]*)\n\1$/;

const CommandInput = z.object({ command: z.union([z.string(), z.array(z.string())]) });
/** Codex streams a command's output in this field. */
const OutputDelta = z.object({ terminal_output_delta: z.object({ data: z.string() }) });
const CodexStatus = z.object({ codex: z.object({ threadStatus: z.object({ type: z.string() }) }) });

interface OpenStep {
  fields: ToolCallUpdate;
  streamedOutput: string;
  /** Set once the step has been recorded. */
  call?: ToolCall;
}

interface StepRecorderDeps {
  agent: string;
  /** The runtime's tools, whose calls are recorded when they arrive. */
  toolNames: string[];
  worktree: string;
  takeBlockedHosts(): string[];
  record(entry: SessionEntry): void;
}

/** Turns an agent's stream of updates into session entries. */
export class StepRecorder {
  /** What the agent has said since its last step. */
  closingText = "";
  /** Codex gives a provider's error as its own words, and ends its turn as usual. Only its status tells. */
  isInErrorState = false;
  private unrecordedText = "";
  private textTimer: NodeJS.Timeout | undefined;
  private readonly steps = new Map<string, OpenStep>();
  private readonly runtimeToolTitle: RegExp;

  constructor(private readonly deps: StepRecorderDeps) {
    const name = `(${deps.toolNames.join("|")})`;
    this.runtimeToolTitle = new RegExp(`${MCP_SERVER_NAME}[\\W_]{1,2}${name}$|^${name} \\(${MCP_SERVER_NAME}\\b`);
  }

  add(update: SessionUpdate): void {
    const status = CodexStatus.safeParse(update._meta).data?.codex.threadStatus.type;
    if (status) this.isInErrorState = status === "systemError";
    if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text")
      this.addText(update.content.text);
    if (update.sessionUpdate === "tool_call")
      this.steps.set(update.toolCallId, this.steps.get(update.toolCallId) ?? { fields: update, streamedOutput: "" });
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") this.updateStep(update);
  }

  /** Records a call of one of the runtime's tools, which the Worker then answers. */
  addRuntimeCall(name: string, input: unknown): ToolCall {
    const call = { id: randomUUID(), name, arguments: JSON.stringify(input ?? {}) };
    this.deps.record(this.toCompletion([call]));
    return call;
  }

  flushText(): void {
    if (this.unrecordedText.trim()) this.deps.record({ ...this.toCompletion([]), isObserved: true });
  }

  private addText(text: string): void {
    this.unrecordedText += text;
    this.closingText = truncateMiddle(this.closingText + text, MAX_TEXT_LENGTH);
    clearTimeout(this.textTimer);
    if (this.unrecordedText.length > MAX_TEXT_LENGTH) this.flushText();
    else this.textTimer = setTimeout(() => this.flushText(), TEXT_PAUSE_MS).unref();
  }

  private updateStep(update: ToolCallUpdate): void {
    const step = this.steps.get(update.toolCallId);
    if (!step) return;
    Object.assign(step.fields, Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null)));
    const delta = OutputDelta.safeParse(update._meta).data?.terminal_output_delta.data ?? "";
    step.streamedOutput = truncateMiddle(step.streamedOutput + delta, MAX_TEXT_LENGTH);
    const { title, status = "pending", rawInput, content, rawOutput } = step.fields;
    const hasEnded = status === "completed" || status === "failed";
    if (hasEnded) this.steps.delete(update.toolCallId);
    if (this.runtimeToolTitle.test(title ?? "")) return;
    // Agents announce a step before its arguments have arrived, and opencode adds the folder to it.
    if (!step.call && status === "pending" && Object.keys(rawInput ?? {}).every((name) => name === "cwd")) return;
    if (!step.call) {
      step.call = this.toCall(step.fields);
      this.deps.record({ ...this.toCompletion([step.call]), isObserved: true });
    }
    if (!hasEnded) return;
    const output = (content ?? [])
      .map((part) => this.describeContent(part, step.fields))
      .join("\n")
      .trim();
    const text = truncateMiddle(step.streamedOutput || output || toText(rawOutput), MAX_TEXT_LENGTH);
    // A person is asked only about hosts that the step names, and not about the agent's own telemetry.
    const mentions = `${step.call.arguments} ${status === "failed" ? text : ""}`;
    const wanted = this.deps.takeBlockedHosts().filter((host) => mentions.includes(host.replace(/:\d+$/, "")));
    const outcome = status === "failed" ? "error" : "ok";
    this.deps.record({ kind: "result", call: step.call.id, outcome, text, ...(wanted.length > 0 && { wanted }) });
  }

  private toCall({ kind, title, locations, rawInput }: ToolCallUpdate): ToolCall {
    const command = CommandInput.safeParse(rawInput).data?.command;
    const path = locations?.[0]?.path;
    const fields = {
      command: command && [command].flat().join(" "),
      path: path && this.toRelativePath(path),
      text: title,
      input: command ? undefined : toText(rawInput),
    };
    const given = Object.entries(fields).flatMap(([name, text]) =>
      text ? [[name, truncateMiddle(text, MAX_ARGUMENT_LENGTH)]] : [],
    );
    return { id: randomUUID(), name: kind ?? "other", arguments: JSON.stringify(Object.fromEntries(given)) };
  }

  private toCompletion(calls: ToolCall[]): EntryOf<"completion"> {
    const text = truncateMiddle(this.unrecordedText.trim(), 2 * MAX_TEXT_LENGTH);
    this.unrecordedText = "";
    if (calls.length > 0) this.closingText = "";
    return { kind: "completion", model: this.deps.agent, text, calls, cutOff: false, spend: NO_SPEND };
  }

  private describeContent(part: ToolCallContent, { kind }: ToolCallUpdate): string {
    if (part.type === "diff") return `Changed ${this.toRelativePath(part.path)}.`;
    const text = part.type === "content" && part.content.type === "text" ? part.content.text : "";
    return (kind === "execute" ? CODE_BLOCK.exec(text)?.groups?.code : undefined) ?? text;
  }

  private toRelativePath(path: string): string {
    const prefix = `${this.deps.worktree}/`;
    return path.startsWith(prefix) ? path.slice(prefix.length) : path;
  }
}

function toText(value: unknown): string {
  if (value === undefined) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}
