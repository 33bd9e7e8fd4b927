import { aborted } from "node:util";
import { readUpload } from "../../adapters/disk/upload";
import { hasVerifyCommand, readProjectCommands } from "../../adapters/project/saved-commands";
import { createInterruptSignal, EXIT_CODES, print, printJson, printToStderr } from "../../client/command-line/terminal";
import type { Connection, MessageToSend } from "../../client/connection";
import { type FollowedTrigger, followTrigger, type TriggerObserver } from "../../client/follow";
import { getUnseenPictureWarning } from "../../client/text/picture-warning";
import { describeRemarks, describeReview } from "../../client/text/result-lines";
import { describeCheck, describeEvidence, describeProgressSteps } from "../../client/text/transcript";
import type { Trigger } from "../../domain/messages/trigger";
import type { Outage } from "../../domain/outage";
import type { Reply } from "../../domain/replies/reply";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { breaksChecks } from "../../domain/verification/evidence";
import type { CliHandler } from "../command";
import { hostWhileOthersWatch, warnIfUnhosted, withConnection, WORK_CONTINUES_LATER } from "../connect";
import { readTextArgument } from "../input";
import { evaluationToJson, ticketToJson } from "../json";
import { reportQueuedByRule } from "./landing-rules";
import { formatChoiceCommands } from "./needs";

const MAX_OUTAGE_MINUTES = 10;

interface MessageFlags extends Pick<MessageToSend, "thread" | "key" | "after" | "specialist" | "agent"> {
  new?: boolean;
  ticket?: string;
  plan?: boolean;
  attach?: string[];
}

export const handleSend: CliHandler<MessageFlags> = async (flags, text) => {
  const message = await buildMessage(text, flags);
  await withConnection(flags, "record", async (connection) => {
    const { id, status, thread } = await sendMessage(connection, message);
    if (flags.json) return printJson({ trigger: id, status, thread });
    print(`Trigger ${id} is ${status}.`);
    if (status !== "stored") return;
    if ((await connection.call("status", {})).paused) printToStderr(describePausedRouting(id));
    await warnIfUnhosted(connection);
  });
};

export const handleRun: CliHandler<MessageFlags> = async (flags, text) => {
  const message = await buildMessage(text, flags);
  const signal = createInterruptSignal();
  return withConnection(flags, "work", async (connection) => {
    const trigger = await sendMessage(connection, message);
    await suggestInit(connection);
    let outage = undefined as Outage | undefined;
    const observer: TriggerObserver = {
      ...createTerminalObserver(flags.json ? printToStderr : print),
      shouldGiveUp: async (outcome) => (outage = await findLongOutage(connection, outcome)) !== undefined,
    };
    const following = followTrigger(connection, trigger.id, observer, signal);
    // A suspended host never answers, and Ctrl+C must still end this process.
    const outcome = await Promise.race([following, aborted(signal, connection).then(() => undefined)]);
    if (outcome && flags.json) printJson({ ...outcomeToJson(outcome), outage });
    if (!outcome || signal.aborted) {
      printToStderr(`Nothing is stopped. ${WORK_CONTINUES_LATER}`);
      return EXIT_CODES.interrupted;
    }
    for (const line of outage ? [describeLongOutage(outage)] : describeNextSteps(outcome)) printToStderr(line);
    await reportQueuedByRule(connection, outcome.tickets);
    await hostWhileOthersWatch(connection, signal);
    if (outcome.tickets.some(hasTicketFailed)) return EXIT_CODES.failed;
    const isWaiting = Boolean(outage ?? outcome.need) || outcome.trigger.status !== "evaluated";
    return isWaiting ? EXIT_CODES.waiting : EXIT_CODES.success;
  });
};

/** Finds an outage that holds up the message: the Router's until it is routed, and then one of its tickets'. */
async function findLongOutage(
  connection: Connection,
  { trigger, tickets, alerts }: FollowedTrigger,
): Promise<Outage | undefined> {
  if (alerts.length === 0) return undefined;
  const { outages = [], running } = await connection.call("status", {});
  const long = outages.filter(({ waitMinutes }) => waitMinutes >= MAX_OUTAGE_MINUTES);
  if (trigger.status === "stored") return long.find(({ role }) => role === "router");
  // A queued ticket gets no slot while all running tickets are held up.
  const areAllHeldUp = new Set(long.flatMap((outage) => outage.tickets)).size >= running;
  const waitsForSlot = areAllHeldUp && tickets.some(({ status }) => status === "queued");
  return long.find((outage) => outage.tickets.some((held) => waitsForSlot || tickets.some(({ id }) => id === held)));
}

function describeLongOutage({ provider }: Outage): string {
  return `The wait for ${provider} is ${MAX_OUTAGE_MINUTES} minutes or more, so this command ends. Your message is stored, so do not send it again. ${WORK_CONTINUES_LATER}`;
}

async function buildMessage(argument: string, flags: MessageFlags): Promise<MessageToSend> {
  const { thread, key, ticket, plan, after, specialist, agent, attach = [] } = flags;
  const uploads = await Promise.all(attach.map((path) => readUpload(path)));
  const text = await readTextArgument(argument);
  const message = { channel: "cli", text, thread, key, planFirst: plan, after, specialist, agent, uploads } as const;
  if (ticket !== undefined) return { ...message, directive: { action: "attach", ticket } };
  return flags.new ? { ...message, directive: { action: "accept" } } : message;
}

/** Sends the message, and warns if it has pictures that the Worker's model cannot see. */
async function sendMessage(connection: Connection, message: MessageToSend): Promise<Trigger> {
  const trigger = await connection.send(message);
  const describe = (pictures: string[], model: string): string =>
    `The Worker will not see ${pictures.join(", ")}, because ${model} is not known to take pictures. Say in words what matters, or use a model that takes them. If this one does, list it in superagent.model.seesPictures.`;
  const warning = await getUnseenPictureWarning(connection, trigger, describe);
  if (warning) printToStderr(warning);
  return trigger;
}

/** Only prints a hint, since a question would block a script. With a hub, the ticket's device has the commands. */
async function suggestInit({ paths, hub, configuration }: Connection): Promise<void> {
  if (hub || !paths.checkout.git) return;
  if (hasVerifyCommand(await readProjectCommands(configuration().device, paths.store))) return;
  printToStderr("No result can be verified without a verify command. `superagent init` finds and tries one.");
}

/** Prints progress on standard error, and passes questions and results to `printAnswer`. */
export function createTerminalObserver(printAnswer: (text: string) => void, prefix = ""): TriggerObserver {
  return {
    onReply(reply): void {
      if (reply.kind === "ack" || reply.kind === "progress") printToStderr(prefix + reply.text);
      else printAnswer(prefix + formatReply(reply));
    },
    onEntry(entry, subAgent): void {
      for (const step of describeProgressSteps(entry, subAgent)) printToStderr(`${prefix}  ${step}`, "dim");
    },
    onAlert: printToStderr,
  };
}

function formatReply({ text, details, files = [], options = [], evidence, review }: Reply): string {
  const listLines = [
    ...files.map(({ change, path }) => `  ${change.padEnd(8)}  ${path}`),
    ...options.map((option) => `  - ${option}`),
  ];
  const evidenceLines = evidence && [
    `The result is ${describeEvidence(evidence)}.`,
    ...evidence.checks.map((check) => `  ${describeCheck(check)}`),
    ...describeRemarks({ files, evidence }).map((line) => `  ${line}`),
    ...(review ? describeReview(review) : []),
  ];
  return [text, details, listLines.join("\n"), evidenceLines?.join("\n")].filter(Boolean).join("\n\n");
}

function describeNextSteps({ trigger, evaluations, tickets, need, paused }: FollowedTrigger): string[] {
  if (need?.kind === "model") {
    const advice =
      "Your message is stored, so do not send it again. Run `superagent set-up-model`, or set SUPERAGENT_API_KEY and check with `superagent doctor`. The next `serve` or `run` takes it up.";
    return [need.text, advice, ...(trigger.status === "stored" ? [describeHowToWithdraw(trigger.id)] : [])];
  }
  if (need?.kind === "routing")
    return [need.text, `Place it with: superagent place ${trigger.id} --new | --ticket ID | --ignore | --retry`];
  if (need?.choices) return [...(need.ticket || need.kind === "setUp" ? [] : [need.text]), formatChoiceCommands(need)];
  if (need?.ticket) return [`Answer with: superagent run --ticket ${shortId(need.ticket)} "your answer"`];
  if (trigger.status === "stored" && paused) return [describePausedRouting(trigger.id)];
  const ignored = evaluations.filter(({ action }) => action === "ignore");
  return [
    ...ignored.map(({ reason, part }) => (part ? `This part is ignored: ${part}` : `No work was started: ${reason}`)),
    ...tickets.filter(({ status }) => status === "done").map(describeDoneTicket),
  ];
}

function describeDoneTicket({ id, device, worktree, branch, changedFiles }: Ticket): string {
  const done = `Ticket ${shortId(id)} is done${branch ? `, on branch ${branch}` : ""}, in ${worktree}${device ? ` on ${device}` : ""}`;
  if (!branch || changedFiles === 0) return done;
  return `${done}\nNext: superagent diff ${shortId(id)}, then superagent merge ${shortId(id)}`;
}

function describePausedRouting(trigger: string): string {
  return `Routing is paused. Your message is stored, and waits for \`superagent unpause\`. ${describeHowToWithdraw(trigger)}`;
}

function describeHowToWithdraw(trigger: string): string {
  return `\`superagent withdraw ${trigger}\` takes it back.`;
}

export function hasTicketFailed({ status, evidence }: Ticket): boolean {
  return status === "failed" || status === "stopped" || (status === "done" && breaksChecks(evidence));
}

function outcomeToJson({ trigger, evaluations, tickets }: FollowedTrigger): object {
  const [evaluation] = evaluations;
  const [ticket, ...others] = tickets.map(ticketToJson);
  if (ticket && evaluation?.action !== "ignore") return others.length > 0 ? { ...ticket, others } : ticket;
  return evaluation ? evaluationToJson(evaluation) : { trigger: trigger.id, status: trigger.status };
}
