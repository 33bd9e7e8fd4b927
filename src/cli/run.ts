import { aborted } from "node:util";
import { systemClock } from "../adapters/clock";
import { projectCommands } from "../adapters/device/saved-commands";
import { readUpload } from "../adapters/disk/upload";
import { follow, type Follower, type Outcome } from "../api/follow";
import { pictureWarning } from "../api/picture-warning";
import type { Client } from "../api/table";
import { steps } from "../api/transcript";
import { breaksChecks } from "../domain/evidence";
import { count } from "../domain/text";
import { shortId, type Ticket } from "../domain/ticket";
import type { Trigger } from "../domain/trigger";
import type { Configuration } from "../host/configuration";
import type { Connection, Outgoing } from "../host/connection";
import { type CommonOptions, interruption, EXIT, print, printJson, remark } from "../host/terminal";
import { withConnection } from "./context";
import { readInput } from "./input";
import { howToChoose } from "./needs";
import { replyText } from "./output";
import { evaluationJson, ticketJson } from "./shapes";

const HOSTING_POLL_MS = 200;
const GOES_ON = "The work goes on whenever VS Code, `superagent serve` or `superagent run` hosts this repository.";

export interface MessageOptions extends CommonOptions {
  thread?: string;
  key?: string;
  new?: boolean;
  ticket?: string;
  plan?: boolean;
  after?: string;
  specialist?: string;
  attach?: string[];
}

export async function send(text: string, options: MessageOptions): Promise<void> {
  const message = await compose(text, options);
  await withConnection(options, { working: false }, async (connection) => {
    const trigger = await connection.send(message);
    const { id, status, thread } = trigger;
    await warnOfPictures(connection, trigger);
    if (options.json) return printJson({ trigger: id, status, thread });
    print(`Trigger ${id} is ${status}.`);
    if (status !== "stored") return;
    if ((await connection.call("status", {})).paused) remark(waitsForUnpause(id));
    await warnIfUnhosted(connection);
  });
}

async function warnOfPictures(client: Client, trigger: Trigger): Promise<void> {
  const warning = await pictureWarning(
    client,
    trigger,
    (pictures, model) =>
      `The Worker will not see ${pictures.join(", ")}, because ${model} is not among the models in superagent.model.seesPictures. Say in words what matters, or use a model that takes pictures.`,
  );
  if (warning) remark(warning);
}

function waitsForUnpause(trigger: string): string {
  return `Routing is paused. Your message is stored, and waits for \`superagent unpause\`. ${howToWithdraw(trigger)}`;
}

function howToWithdraw(trigger: string): string {
  return `\`superagent withdraw ${trigger}\` takes it back.`;
}

/** It asks nothing, so that a script goes on. On a hub, the commands are those of the ticket's device. */
async function suggestInit({ site, hub }: Connection, { device }: Configuration): Promise<void> {
  if (hub || !site.checkout.git || Object.keys((await projectCommands(device, site.store)).verify).length > 0) return;
  remark("This repository has no verify command, so no result can be verified. `superagent init` finds and tries one.");
}

export async function warnIfUnhosted(client: Client): Promise<void> {
  if ((await client.call("status", {})).host !== null) return;
  remark("Nothing hosts this repository now. The work waits for VS Code or `superagent serve`.");
}

export async function run(text: string, options: MessageOptions): Promise<number> {
  const message = await compose(text, options);
  const signal = interruption();
  return withConnection(options, { working: true }, async (connection, configuration) => {
    const trigger = await connection.send(message);
    await warnOfPictures(connection, trigger);
    await suggestInit(connection, configuration);
    const following = follow(connection, trigger.id, terminalFollower(options.json ? remark : print), signal);
    // A host that is suspended never answers, and that must not outlast Ctrl+C.
    const outcome = await Promise.race([following, aborted(signal, connection).then(() => undefined)]);
    if (outcome && options.json) printJson(outcomeJson(outcome));
    if (!outcome || signal.aborted) {
      remark(`Nothing is stopped. ${GOES_ON}`);
      return EXIT.interrupted;
    }
    for (const line of closingWords(outcome)) remark(line);
    await leaveHosting(connection, signal);
    return exitCode(outcome);
  });
}

/** Leaving ends the commands of other tickets, so the host stays while another process is there to watch them. */
export async function leaveHosting(connection: Connection, signal: AbortSignal): Promise<void> {
  for (let told = false; ; told = true) {
    const guests = await connection.guests();
    if (guests === undefined) return;
    const { running } = await connection.call("status", {});
    if (running === 0) return;
    const others = count(running, "other ticket");
    if (guests === 0 || signal.aborted) return remark(`Leaving ${others} unfinished. ${GOES_ON}`);
    if (!told) remark(`Staying to host ${others}. Ctrl+C hands the work on, and interrupts its commands.`);
    await systemClock.sleep(HOSTING_POLL_MS, signal);
  }
}

export function terminalFollower(answer: (text: string) => void, prefix = ""): Follower {
  return {
    reply: (reply) =>
      reply.kind === "ack" || reply.kind === "progress"
        ? remark(prefix + reply.text)
        : answer(prefix + replyText(reply)),
    entry(entry, subAgent): void {
      for (const step of steps(entry, subAgent)) remark(`${prefix}  ${step}`, "dim");
    },
    alert: remark,
  };
}

export function closingWords({ trigger, evaluations, tickets, need, paused }: Outcome): string[] {
  if (need?.kind === "model") {
    return [
      need.text,
      "Your message is stored, so do not send it again. Set SUPERAGENT_API_KEY or SUPERAGENT_BASE_URL and check with `superagent doctor`. The next `serve` or `run` takes it up.",
      ...(trigger.status === "stored" ? [howToWithdraw(trigger.id)] : []),
    ];
  }
  if (need?.kind === "routing")
    return [need.text, `Place it with: superagent place ${trigger.id} --new | --ticket ID | --ignore | --retry`];
  if (need?.choices) return [...(need.ticket || need.kind === "setUp" ? [] : [need.text]), howToChoose(need)];
  if (need?.ticket) return [`Answer with: superagent run --ticket ${shortId(need.ticket)} "your answer"`];
  if (trigger.status === "stored" && paused) return [waitsForUnpause(trigger.id)];
  return [
    ...evaluations
      .filter(({ action }) => action === "ignore")
      .map(({ reason, part }) => (part ? `This part is ignored: ${part}` : `No work was started: ${reason}`)),
    ...tickets
      .filter(({ status }) => status === "done")
      .map(
        ({ id, device, worktree, branch, changedFiles }) =>
          `Ticket ${shortId(id)} is done${branch ? `, on branch ${branch}` : ""}, in ${worktree}${device ? ` on ${device}` : ""}` +
          (branch && changedFiles > 0
            ? `\nNext: superagent diff ${shortId(id)}, then superagent merge ${shortId(id)}`
            : ""),
      ),
  ];
}

export function hasFailed({ status, evidence }: Ticket): boolean {
  return status === "failed" || status === "stopped" || (status === "done" && breaksChecks(evidence));
}

function exitCode({ trigger, tickets, need }: Outcome): number {
  if (tickets.some(hasFailed)) return EXIT.failed;
  return need || trigger.status !== "evaluated" ? EXIT.waiting : EXIT.success;
}

function outcomeJson({ trigger, evaluations, tickets }: Outcome): object {
  const [evaluation] = evaluations;
  const [ticket, ...others] = tickets.map(ticketJson);
  if (ticket && evaluation?.action !== "ignore") return others.length > 0 ? { ...ticket, others } : ticket;
  return evaluation ? evaluationJson(evaluation) : { trigger: trigger.id, status: trigger.status };
}

async function compose(text: string, options: MessageOptions): Promise<Outgoing> {
  const { thread, key, ticket, new: isNew, plan: planFirst, after, specialist, attach = [] } = options;
  const uploads = await Promise.all(attach.map((path) => readUpload(path)));
  const directive: Outgoing["directive"] =
    ticket !== undefined ? { action: "attach", ticket } : isNew ? { action: "accept" } : undefined;
  return {
    channel: "cli",
    text: text === "-" ? await readInput() : text,
    thread,
    key,
    directive,
    planFirst,
    after,
    specialist,
    uploads,
  };
}
