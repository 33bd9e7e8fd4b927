import { finish, scripted, verdict, write } from "../../support/endpoint";
import { NEW, startSuperagent } from "../../support/runtime";

export const FINDING = { path: "a.txt", line: 1, severity: "high", text: "It should be blue." };
export const revise = () => verdict("revise", "The colour is wrong.", FINDING);
export const PAINT = [write("a.txt", "red\n"), finish("Painted it.")];

/** Runs one ticket, whose Worker takes `steps` for its request, and `followUps` for later messages. */
export async function paint({ steps = PAINT, followUps, ...options } = {}) {
  const app = await startSuperagent({ worker: scripted({ Paint: steps, ...followUps }), ...options });
  const outcome = await app.run("Paint it blue", NEW);
  return { app, outcome, ticket: outcome.tickets[0] };
}

/** Answers the first review with the first of the replies, and so on. The last reply answers all that are left. */
export function inTurn(...replies) {
  return (turn) => (replies.length > 1 ? replies.shift() : replies[0])(turn);
}

export const briefs = (app) => app.requests.reviewer.map(({ messages }) => messages[1].content);
