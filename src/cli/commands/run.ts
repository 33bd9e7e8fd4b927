import { aborted } from "node:util";
import { systemClock } from "../../adapters/clock";
import { readUpload } from "../../adapters/disk/upload";
import { readProjectCommands } from "../../adapters/project/saved-commands";
import type { ApiClient } from "../../api/methods";
import {
  createInterruptSignal,
  EXIT_CODES,
  type GlobalOptions,
  print,
  printJson,
  printToStderr,
} from "../../client/command-line/terminal";
import type { Connection, MessageToSend } from "../../client/connection";
import { type FollowedTrigger, followTrigger, type TriggerObserver } from "../../client/follow";
import { getUnseenPictureWarning } from "../../client/text/picture-warning";
import { describeProgressSteps } from "../../client/text/transcript";
import type { Configuration } from "../../config/configuration";
import type { Trigger } from "../../domain/messages/trigger";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { breaksChecks } from "../../domain/verification/evidence";
import { formatCount } from "../../lib/text";
import { withConnection } from "../connect";
import { readStandardInput } from "../input";
import { evaluationToJson, ticketToJson } from "../json";
import { formatReplyForTerminal } from "../output";
import { formatChoiceCommands } from "./needs";

const HOSTING_POLL_MS = 200;
const GOES_ON = "The work goes on whenever VS Code, `superagent serve` or `superagent run` hosts this repository.";

export interface MessageFlags extends GlobalOptions {
  thread?: string;
  key?: string;
  new?: boolean;
  ticket?: string;
  plan?: boolean;
  after?: string;
  specialist?: string;
  attach?: string[];
}

export async function handleSend(text: string, options: MessageFlags): Promise<void> {
  const message = await buildMessage(text, options);
  await withConnection(options, { working: false }, async (connection) => {
    const trigger = await connection.send(message);
    const { id, status, thread } = trigger;
    await warnOfPictures(connection, trigger);
    if (options.json) return printJson({ trigger: id, status, thread });
    print(`Trigger ${id} is ${status}.`);
    if (status !== "stored") return;
    if ((await connection.call("status", {})).paused) printToStderr(describePausedRouting(id));
    await warnIfUnhosted(connection);
  });
}

async function warnOfPictures(client: ApiClient, trigger: Trigger): Promise<void> {
  const warning = await getUnseenPictureWarning(
    client,
    trigger,
    (pictures, model) =>
      `The Worker will not see ${pictures.join(", ")}, because ${model} is not among the models in superagent.model.seesPictures. Say in words what matters, or use a model that takes pictures.`,
  );
  if (warning) printToStderr(warning);
}

function describePausedRouting(trigger: string): string {
  return `Routing is paused. Your message is stored, and waits for \`superagent unpause\`. ${describeHowToWithdraw(trigger)}`;
}

function describeHowToWithdraw(trigger: string): string {
  return `\`superagent withdraw ${trigger}\` takes it back.`;
}

/** It asks nothing, so that a script goes on. On a hub, the commands are those of the ticket's device. */
async function suggestInit({ paths: site, hub }: Connection, { device }: Configuration): Promise<void> {
  if (hub || !site.checkout.git || Object.keys((await readProjectCommands(device, site.store)).verify).length > 0)
    return;
  printToStderr(
    "This repository has no verify command, so no result can be verified. `superagent init` finds and tries one.",
  );
}

export async function warnIfUnhosted(client: ApiClient): Promise<void> {
  if ((await client.call("status", {})).host !== null) return;
  printToStderr("Nothing hosts this repository now. The work waits for VS Code or `superagent serve`.");
}

export async function handleRun(text: string, options: MessageFlags): Promise<number> {
  const message = await buildMessage(text, options);
  const signal = createInterruptSignal();
  return withConnection(options, { working: true }, async (connection, configuration) => {
    const trigger = await connection.send(message);
    await warnOfPictures(connection, trigger);
    await suggestInit(connection, configuration);
    const following = followTrigger(
      connection,
      trigger.id,
      createTerminalFollower(options.json ? printToStderr : print),
      signal,
    );
    // A host that is suspended never answers, and that must not outlast Ctrl+C.
    const outcome = await Promise.race([following, aborted(signal, connection).then(() => undefined)]);
    if (outcome && options.json) printJson(outcomeToJson(outcome));
    if (!outcome || signal.aborted) {
      printToStderr(`Nothing is stopped. ${GOES_ON}`);
      return EXIT_CODES.interrupted;
    }
    for (const line of describeNextSteps(outcome)) printToStderr(line);
    await hostWhileOthersWatch(connection, signal);
    return chooseExitCode(outcome);
  });
}

/** Leaving ends the commands of other tickets, so the host stays while another process is there to watch them. */
export async function hostWhileOthersWatch(connection: Connection, signal: AbortSignal): Promise<void> {
  for (let told = false; ; told = true) {
    const guests = await connection.countOtherClients();
    if (guests === undefined) return;
    const { running } = await connection.call("status", {});
    if (running === 0) return;
    const others = formatCount(running, "other ticket");
    if (guests === 0 || signal.aborted) return printToStderr(`Leaving ${others} unfinished. ${GOES_ON}`);
    if (!told) printToStderr(`Staying to host ${others}. Ctrl+C hands the work on, and interrupts its commands.`);
    await systemClock.sleep(HOSTING_POLL_MS, signal);
  }
}

export function createTerminalFollower(answer: (text: string) => void, prefix = ""): TriggerObserver {
  return {
    onReply: (reply) =>
      reply.kind === "ack" || reply.kind === "progress"
        ? printToStderr(prefix + reply.text)
        : answer(prefix + formatReplyForTerminal(reply)),
    onEntry(entry, subAgent): void {
      for (const step of describeProgressSteps(entry, subAgent)) printToStderr(`${prefix}  ${step}`, "dim");
    },
    onAlert: printToStderr,
  };
}

export function describeNextSteps({ trigger, evaluations, tickets, need, paused }: FollowedTrigger): string[] {
  if (need?.kind === "model") {
    return [
      need.text,
      "Your message is stored, so do not send it again. Set SUPERAGENT_API_KEY or SUPERAGENT_BASE_URL and check with `superagent doctor`. The next `serve` or `run` takes it up.",
      ...(trigger.status === "stored" ? [describeHowToWithdraw(trigger.id)] : []),
    ];
  }
  if (need?.kind === "routing")
    return [need.text, `Place it with: superagent place ${trigger.id} --new | --ticket ID | --ignore | --retry`];
  if (need?.choices) return [...(need.ticket || need.kind === "setUp" ? [] : [need.text]), formatChoiceCommands(need)];
  if (need?.ticket) return [`Answer with: superagent run --ticket ${shortId(need.ticket)} "your answer"`];
  if (trigger.status === "stored" && paused) return [describePausedRouting(trigger.id)];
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

export function hasTicketFailed({ status, evidence }: Ticket): boolean {
  return status === "failed" || status === "stopped" || (status === "done" && breaksChecks(evidence));
}

function chooseExitCode({ trigger, tickets, need }: FollowedTrigger): number {
  if (tickets.some(hasTicketFailed)) return EXIT_CODES.failed;
  return need || trigger.status !== "evaluated" ? EXIT_CODES.waiting : EXIT_CODES.success;
}

function outcomeToJson({ trigger, evaluations, tickets }: FollowedTrigger): object {
  const [evaluation] = evaluations;
  const [ticket, ...others] = tickets.map(ticketToJson);
  if (ticket && evaluation?.action !== "ignore") return others.length > 0 ? { ...ticket, others } : ticket;
  return evaluation ? evaluationToJson(evaluation) : { trigger: trigger.id, status: trigger.status };
}

async function buildMessage(text: string, options: MessageFlags): Promise<MessageToSend> {
  const { thread, key, ticket, new: isNew, plan: planFirst, after, specialist, attach = [] } = options;
  const uploads = await Promise.all(attach.map((path) => readUpload(path)));
  const directive: MessageToSend["directive"] =
    ticket !== undefined ? { action: "attach", ticket } : isNew ? { action: "accept" } : undefined;
  return {
    channel: "cli",
    text: text === "-" ? await readStandardInput() : text,
    thread,
    key,
    directive,
    planFirst,
    after,
    specialist,
    uploads,
  };
}
