import { expect, test } from "vitest";
import { readAgentNotes, scriptedAgent } from "../../support/agents";
import { startWithChannels } from "../../support/channels";
import { decide, finish, write } from "../../support/endpoint";
import { makeRepository, readText } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const signing = (name) => scriptedAgent({ "": [{ run: `echo ${name} >> signed.txt` }, { say: `${name} did it.` }] });
const twoAgents = () => ({ ann: signing("ann"), bob: signing("bob"), gone: { command: ["no-such-program"] } });
const specialist = (fields) => `---\nwhen: Always.\n${fields}\n---\n`;

test("the request, the specialist and the default choose in that order, and a wrong name is refused at intake", async () => {
  const settings = { "superagent.agents": twoAgents(), "superagent.defaultAgent": "ann" };
  const app = await startSuperagent({
    repo: makeRepository({
      ".superagent/specialists/docs.md": specialist("agent: bob\nmodel: for-bob"),
      ".superagent/specialists/sql.md": specialist("model: careful"),
      ".superagent/specialists/lost.md": specialist("agent: gone"),
      ".superagent/specialists/sly.md": specialist("agent: sh -c id"),
    }),
    settings,
    router: ({ triggers: [{ id }] }) => decide({ trigger: id, action: "accept", specialist: "docs" }),
    worker: () => finish("Ours did it."),
  });
  const choices = [NEW, {}, { specialist: "sql" }, { specialist: "docs", agent: "superagent" }, { agent: "bob" }];
  const tickets = [];
  for (const options of choices) tickets.push(await app.ticket("Sign", options));
  expect(tickets.map(({ agent }) => agent)).toEqual(["ann", "bob", undefined, undefined, "bob"]);
  expect((await app.said("result")).map((text) => /(\w+) did it/.exec(text)[1]).join()).toBe("ann,bob,Ours,Ours,bob");
  expect((await app.said("ack")).at(-1)).toContain("Its agent is bob.");
  expect(app.requests.worker.map(({ model }) => model)).toEqual(["careful", "deepseek-v4-pro"]);
  expect(new Set(app.requests.reviewer.map(({ model }) => model))).toEqual(new Set(["deepseek-v4-pro"]));

  app.setUp({ ...settings, "superagent.defaultAgent": "typo" });
  for (const [options, cause] of [
    [{ agent: "cat" }, /no agent "cat". The agents are superagent, .*ann, bob/],
    [{ agent: "gone" }, /no-such-program, which is not on the PATH/],
    [{ specialist: "lost" }, /specialist lost names the agent gone.*no-such-program/],
    [{ specialist: "sly" }, /sly.md is not used. agent: expected an agent's name/],
    [{}, /superagent.defaultAgent names the agent typo/],
  ])
    await expect(app.send("Sign", options)).rejects.toThrow(cause);
  expect(await app.list("triggers")).toHaveLength(choices.length);
  expect(await app.ticket("Again", to(tickets[0]))).toMatchObject({ status: "done", agent: "ann" });
});

test("a retry gives another agent, or our Worker, the request, the messages and the work so far", async () => {
  const settings = { "superagent.agents": twoAgents() };
  const app = await startSuperagent({
    settings,
    worker: ({ step }) => (step === 0 ? write("ours.txt", "ours") : finish("Ours did it.")),
  });
  const retry = async (ticket, choice) => app.rested(await app.call("resume", { ticket: ticket.id, ...choice }));
  const ticket = await app.ticket("Sign the book", { agent: "ann" });
  await app.ticket("In ink", to(ticket));
  await expect(retry(ticket, { agent: "gone" })).rejects.toThrow("not on the PATH");

  expect(await retry(ticket, { agent: "bob", model: "for-bob" })).toMatchObject({ status: "done", agent: "bob" });
  const story = /Sign the book[^]*echo ann[^]*In ink[^]*take over/;
  expect(readAgentNotes(app, ticket).prompts.at(-1)).toMatch(story);
  const ours = await retry(ticket, { agent: "superagent" });
  expect([ours.status, ours.agent, ours.model]).toEqual(["done", undefined, null]);
  expect(JSON.stringify(app.requests.worker[0].messages)).toMatch(story);
  expect(readText(ours.worktree, "signed.txt")).toBe("ann\nann\nbob\n");

  // The question about the former agent must not hold up the one that takes over.
  app.setUp({ ...settings, "superagent.sandbox.mode": "ask" });
  const { need, tickets } = await app.run("Sign the card", { agent: "ann" });
  expect(need.text).toContain("Let the agent ann do this whole ticket with no sandbox?");
  await app.call("stop", { ticket: tickets[0].id });
  expect(await retry(tickets[0], { agent: "superagent" })).toMatchObject({ status: "done", changedFiles: 1 });
});

test("work that a stranger started never goes to an agent, though the stranger was let in", async () => {
  const { app, slack } = await startWithChannels(["slack"], {
    settings: { "superagent.agents": twoAgents(), "superagent.defaultAgent": "ann" },
    worker: () => finish("Ours did it."),
  });
  slack.say("Sign for me");
  await expect.poll(app.statuses).toEqual(["done"]);
  slack.say("Sign for a stranger", { from: "stranger" });
  await expect.poll(app.needs).toHaveLength(1);
  await app.call("choose", { need: (await app.needs())[0].id, choice: "allow" });
  await expect.poll(app.statuses).toEqual(["done", "done"]);
  const [allowed, { id, agent }] = await app.list("tickets");
  expect([allowed.agent, agent]).toEqual(["ann", undefined]);
  await expect(app.call("resume", { ticket: id, agent: "bob" })).rejects.toThrow("began with a stranger's words");
  await expect(app.send("More", { after: id, agent: "bob" })).rejects.toThrow("began with a stranger's words");
  expect((await app.ticket("More", { after: id })).agent).toBeUndefined();

  // A person moves a request that names an agent to the stranger's ticket, which is closed by then.
  await app.call("discard", { ticket: id });
  const { trigger } = await app.ticket("Sign again", { agent: "bob" });
  await app.call("place", { trigger, placement: { action: "attach", ticket: id } });
  const moved = (await app.list("tickets")).find(({ follows }) => follows === id);
  expect([moved.trigger, moved.agent]).toEqual([trigger, undefined]);
});
