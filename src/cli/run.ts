import { follow, type Follower, type Outcome } from "../api/follow";
import { describeCall } from "../api/transcript";
import { Refusal } from "../domain/refusal";
import { shortId } from "../domain/ticket";
import { MAX_MESSAGE_LENGTH } from "../domain/trigger";
import type { Outgoing } from "../host/connection";
import { type CommonOptions, interruption, withConnection } from "./context";
import { EXIT, print, printJson, remark, replyText } from "./output";
import { evaluationJson, ticketJson } from "./shapes";

export interface MessageOptions extends CommonOptions {
  thread?: string;
  key?: string;
  new?: boolean;
  ticket?: string;
}

export async function send(text: string, options: MessageOptions): Promise<void> {
  const message = await compose(text, options);
  await withConnection(options, { working: false }, async (connection) => {
    const { id, status, thread } = await connection.send(message);
    if (options.json) return printJson({ trigger: id, status, thread });
    print(`Trigger ${id} is ${status}.`);
    const { host } = await connection.call("status", {});
    if (host === null && status === "stored")
      remark("Nothing hosts this repository now. It waits for VS Code or `superagent serve`.");
  });
}

export async function run(text: string, options: MessageOptions): Promise<number> {
  const message = await compose(text, options);
  const signal = interruption();
  return withConnection(options, { working: true }, async (connection) => {
    const trigger = await connection.send(message);
    const outcome = await follow(connection, trigger.id, terminalFollower(options.json ? remark : print), signal);
    if (options.json) printJson(outcomeJson(outcome));
    if (signal.aborted) {
      remark("The work is not stopped. It goes on whenever VS Code or `superagent serve` hosts this repository.");
      return EXIT.interrupted;
    }
    for (const line of closingWords(outcome)) remark(line);
    return exitCode(outcome);
  });
}

export function terminalFollower(answer: (text: string) => void, prefix = ""): Follower {
  return {
    reply: (reply) =>
      reply.kind === "ack" || reply.kind === "progress"
        ? remark(prefix + reply.text)
        : answer(prefix + replyText(reply)),
    entry(entry): void {
      if (entry.kind !== "completion") return;
      for (const call of entry.calls) if (call.name !== "finish") remark(`${prefix}  ${describeCall(call)}`, "dim");
    },
    alert: remark,
  };
}

export function closingWords({ trigger, evaluations, tickets, need, paused }: Outcome): string[] {
  if (need?.kind === "model") {
    return [
      need.text,
      "Your message is stored. Set SUPERAGENT_API_KEY or SUPERAGENT_BASE_URL, check with `superagent doctor`, and `superagent serve` takes it up.",
    ];
  }
  if (need?.kind === "routing")
    return [need.text, `Place it with: superagent place ${trigger.id} --new | --ticket ID | --ignore | --retry`];
  if (need?.ticket) return [`Answer with: superagent run --ticket ${shortId(need.ticket)} "your answer"`];
  if (trigger.status === "stored" && paused)
    return ["Routing is paused. Your message is stored, and waits for `superagent unpause`."];
  return [
    ...evaluations.filter(({ action }) => action === "ignore").map(({ reason }) => `No work was started: ${reason}`),
    ...tickets
      .filter(({ status }) => status === "done")
      .map(
        ({ id, worktree, branch }) =>
          `Ticket ${shortId(id)} is done${branch ? `, on branch ${branch}` : ""}, in ${worktree}`,
      ),
  ];
}

function exitCode({ trigger, tickets, need }: Outcome): number {
  if (tickets.some(({ status }) => status === "failed" || status === "stopped")) return EXIT.failed;
  return need || trigger.status !== "evaluated" ? EXIT.waiting : EXIT.success;
}

function outcomeJson({ trigger, evaluations, tickets }: Outcome): object {
  const [evaluation] = evaluations;
  const [ticket, ...others] = tickets.map(ticketJson);
  if (ticket && evaluation?.action !== "ignore") return others.length > 0 ? { ...ticket, others } : ticket;
  return evaluation ? evaluationJson(evaluation) : { trigger: trigger.id, status: trigger.status };
}

async function compose(text: string, { thread, key, ticket, new: isNew }: MessageOptions): Promise<Outgoing> {
  const directive: Outgoing["directive"] =
    ticket !== undefined ? { action: "attach", ticket } : isNew ? { action: "accept" } : undefined;
  return { channel: "cli", text: text === "-" ? await readInput() : text, thread, key, directive };
}

/** Reads only as much as it takes to know that the text is too long. */
async function readInput(): Promise<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let text = "";
  try {
    for await (const bytes of process.stdin) {
      text += decoder.decode(bytes as Buffer, { stream: true });
      if (text.length > MAX_MESSAGE_LENGTH) return text;
    }
    return text + decoder.decode();
  } catch (cause) {
    throw new Refusal("Standard input is not UTF-8 text. Convert it, then try again.", { cause });
  }
}
