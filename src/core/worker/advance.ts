import type { Clock } from "../../domain/clock";
import type { Desk, Proposal } from "../../domain/desk";
import type { DeviceCall } from "../../domain/device";
import { type Model, ModelError } from "../../domain/model";
import type { Entry } from "../../domain/session";
import type { Ticket } from "../../domain/ticket";
import type { Session } from "./session";
import type { State } from "./state";
import { plan, toolSpecs } from "./tools";
import { refused } from "./tools/tool";

const MAX_FRUITLESS = 4;
const REMIND_AT_REPEATS = 3;
const MAX_REPEATS = 8;
const RESTS: Proposal["kind"][] = ["finish", "ask", "blocked", "failed"];

export interface Worker {
  ticket: string;
  session: Session;
  desk: Desk;
  model: Model;
  clock: Clock;
}

export type Next =
  | { kind: "again" }
  /** Run these together, and append their outcomes in this order. */
  | { kind: "run"; calls: DeviceCall[] }
  /** Until one of the jobs ends, the time comes, or a message arrives. */
  | { kind: "wait"; jobs: string[]; untilMs: number }
  | { kind: "rest" };

/**
 * One step of a Worker. It never waits and keeps nothing in memory, so any process can take the next step.
 * `isLive` says whether the device still runs a job.
 */
export async function advance(worker: Worker, isLive: (job: string) => boolean, signal: AbortSignal): Promise<Next> {
  const { session, desk } = worker;
  const { state } = session;
  const record = async (...entries: Entry[]): Promise<Next> => {
    await session.append(...entries);
    return { kind: "again" };
  };

  if (state.openCalls.length > 0 && (state.finishing || state.resting)) {
    return record(...state.openCalls.map((call) => refused(call, "It came after finish or ask.")));
  }

  // The session is written first and the journal second, so a crash between them is mended here.
  const ticket = await desk.ticket(worker.ticket);
  const proposals = state.proposals.slice(
    state.proposals.findLastIndex(({ position }) => position <= ticket.position) + 1,
  );
  if (proposals.length > 0) await desk.propose(ticket.id, proposals);
  if (proposals.some(({ proposal }) => RESTS.includes(proposal.kind))) return { kind: "rest" };

  const inbox = await desk.inbox(ticket.id, state.read);
  const endedJobs = [...state.jobs].filter(([job]) => !isLive(job));
  if (state.openCalls.length > 0) {
    const hasNews = inbox.length > 0 || endedJobs.length > 0;
    const step = await plan({ state, desk, hasNews, now: worker.clock.now() });
    return step.kind === "record" ? record(step.entry) : step;
  }
  if (state.finishing) {
    return { kind: "run", calls: [{ op: "commit", message: commitMessage(ticket, state), since: state.lastCommit }] };
  }
  if (endedJobs.length > 0)
    return { kind: "run", calls: endedJobs.map(([job, offset]) => ({ op: "look", job, offset })) };

  const messages = inbox.map((delivery): Entry => ({
    kind: "message",
    ...delivery,
    scope: delivery.trigger === ticket.trigger ? ticket.scope : undefined,
  }));
  await session.append(...(messages.length > 0 ? messages : nudges(state)));
  return record(stuck(state) ?? (await think(worker, signal)));
}

async function think({ model, session }: Worker, signal: AbortSignal): Promise<Entry> {
  try {
    const completion = await model.complete(
      { role: "worker", messages: session.state.messages, tools: toolSpecs },
      signal,
    );
    return { kind: "completion", ...completion };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return error.kind === "setup"
      ? { kind: "blocked", problem: error.message }
      : { kind: "failed", reason: error.message };
  }
}

/** What the runtime must say, when no person has spoken, for the next request to make sense. */
function nudges({ resting, cutOff, repeats, messages }: State): Entry[] {
  const note = (text: string): Entry[] => [{ kind: "note", text }];
  const last = messages.at(-1)?.role;
  if (resting) return note("A person has resumed this ticket. Go on with what is left, if anything is.");
  if (last === "assistant") {
    return note(
      cutOff
        ? "Your reply was cut off by the output limit. Go on in smaller steps."
        : "Your reply was empty. Call a tool, or finish.",
    );
  }
  if (last === "tool" && repeats === REMIND_AT_REPEATS) {
    return note(
      `You have made the same call ${repeats} times in a row. Try another way, or finish and say what is in the way.`,
    );
  }
  return [];
}

function stuck({ fruitless, repeats }: State): Entry | undefined {
  const failed = (what: string): Entry => ({ kind: "failed", reason: `${what} A stronger model may do better.` });
  if (fruitless >= MAX_FRUITLESS)
    return failed(`The model gave ${fruitless} replies in a row that were empty, cut off or not valid calls.`);
  if (repeats >= MAX_REPEATS) return failed(`The model made the same call ${repeats} times in a row.`);
  return undefined;
}

function commitMessage({ title }: Ticket, { finishing }: State): string {
  return [title, finishing?.summary].filter(Boolean).join("\n\n");
}
