import { resolve } from "node:path";
import { onTestFinished } from "vitest";
import { Connection } from "../../src/client/connection";
import { followTrigger, waitUntilTicketIdle } from "../../src/client/follow";
import { discardFromCheckout, landInCheckout, recoverCheckout, undoLastAction } from "../../src/client/landing";
import { listAllRows, SessionCursor } from "../../src/client/paging";
import { buildConfiguration } from "../../src/config/configuration";
import { createEndpointModel } from "../../src/config/model";
import { findRepositoryPaths } from "../../src/config/repository-paths";
import { Settings } from "../../src/config/settings";
import { startModel } from "./endpoint";
import { makeRepository, scratchFolder } from "./repository";

/** The whole runtime in this process, with real git, files and commands, and a scripted endpoint. */
export async function startSuperagent({
  repo = makeRepository(),
  home = scratchFolder(),
  settings = {},
  apiKey,
  secrets,
  clock,
  standIn = startModel,
  ...script
} = {}) {
  const model = await standIn(script);
  const paths = { ...(await findRepositoryPaths(repo, home)), programs: resolve("dist") };
  let configuration;
  const setUp = (values, key) => {
    const parsed = Settings.parse({
      "superagent.model.baseUrl": model.url,
      "superagent.sandbox.mode": "off",
      // How many checks a test can hold at once must not depend on the machine's load.
      "superagent.machine.maxBuilds": 50,
      ...values,
    });
    configuration = buildConfiguration(parsed, createEndpointModel(parsed, key), { key, ...secrets });
  };
  setUp(settings, apiKey);
  let connection = new Connection(paths, () => configuration, true, clock);
  onTestFinished(() => connection.close());

  const never = new AbortController().signal;
  const report = ({ kind, text }) =>
    kind === "note" ? app.notes.push(text) : app[kind === "waiting" ? "waits" : "updates"]++;
  const app = {
    repo,
    home,
    paths,
    requests: model.requests,
    setUp,
    call: (name, input = {}) => connection.call(name, input),
    send: (text, options = {}) => connection.send({ channel: "cli", text, ...options }),
    settled: ({ id }) => followTrigger(connection, id, {}, new AbortController().signal),
    run: async (text, options) => app.settled(await app.send(text, options)),
    /** Runs a message, and returns its ticket once the ticket is idle. */
    ticket: async (text, options) => (await app.run(text, options)).tickets[0],
    list: (name) => listAllRows(connection, name),
    statuses: async () => (await app.list("tickets")).map(({ status }) => status),
    decisions: async () =>
      (await app.list("evaluations"))
        .filter(({ current }) => current)
        .map(({ trigger, action, by }) => `${trigger} ${action} ${by}`),
    said: async (kind) => (await app.list("replies")).filter((reply) => reply.kind === kind).map(({ text }) => text),
    session: ({ id }, subAgent) => new SessionCursor(connection, id, 0, subAgent).next(),
    results: async (ticket) =>
      (await app.session(ticket)).filter(({ kind }) => kind === "result").map(({ text }) => text),
    needs: async () => (await app.call("needs")).rows.filter(({ kind }) => kind !== "review"),
    /** Settles the need that a run has ended on, and returns what comes of that. */
    async choose({ trigger, need }, choice) {
      await app.call("choose", { need: need.id, choice });
      return app.settled(trigger);
    },
    /** Resolves to the ticket as it is once it is idle. */
    rested: ({ id }) => waitUntilTicketIdle(connection, id, new AbortController().signal),
    land: ({ id }, how = "squashed", more = {}) =>
      landInCheckout(connection, { ticket: id, how, ...more }, report, never),
    discard: ({ id }) => discardFromCheckout(connection, id, report, never),
    undo: (subject) => undoLastAction(connection, { subject }, report, never),
    recover: () => recoverCheckout(connection, report, never),
    /** What landings have reported: how often they updated a ticket or waited for the lock, and their notes. */
    updates: 0,
    waits: 0,
    notes: [],
    modelUrl: model.url,
    received: model.received,
    connection: () => connection,
    async restart(meanwhile) {
      await connection.close();
      await meanwhile?.();
      connection = new Connection(paths, () => configuration, true, clock);
    },
  };
  return app;
}

export const NEW = { directive: { action: "accept" } };
export const to = ({ id }) => ({ directive: { action: "attach", ticket: id } });
