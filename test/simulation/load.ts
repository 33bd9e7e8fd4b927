import initSqlJs from "sql.js";
import { between, odds, pick, random } from "./chance";
import { completion, World } from "./world";

const MINUTE_MS = 60_000;
const PLACES = Array.from({ length: 10 }, (_, index) => `slack:team${index}`);
const WORKER_CALL_MS = 6000;
const CHATTER = "Has anyone had a look at the numbers from yesterday's release? They seem fine to me.";

/** A Router call takes 2 s and 10 ms for each token that it writes. A Worker runs one timed command, and finishes. */
async function start(seed, settings, tokensIn, countsPrompts) {
  await initSqlJs();
  const world = new World(seed);
  const router = { calls: 0, decisions: 0, tokens: 0 };
  const decide = (tickets, { id: trigger, text, thread }) => {
    const reason = "People are talking to each other, and nobody asks for any work.";
    if (text.startsWith("Please"))
      return { trigger, action: "accept", reason, title: "Mend the export page", scope: CHATTER };
    const ticket = text.startsWith("Also") ? tickets.find((one) => one.thread === thread)?.id : undefined;
    return { trigger, action: ticket ? "attach" : "ignore", reason, ticket };
  };
  world.boot(settings, (clock) => ({
    findSetupProblem: () => undefined,
    async complete({ role, messages, tools }) {
      if (role === "worker") {
        await clock.sleep(WORKER_CALL_MS);
        const ms = messages.some((message) => message.role === "tool")
          ? undefined
          : /work (\d+)/.exec(messages[1].text)[1];
        if (ms) return completion([["start", { command: `work ${ms}`, wait: 3600 }]]);
        const running = /Still running as job (\w+)/.exec(messages.findLast((message) => message.role === "tool").text);
        const ended = messages.some(({ text }) => text.includes("has ended"));
        return completion([
          running && !ended ? ["wait", { job: running[1], seconds: 3600 }] : ["finish", { summary: "Done." }],
        ]);
      }
      const { tickets, triggers } = JSON.parse(messages[1].text);
      const answer = completion([["decide", { decisions: triggers.map((trigger) => decide(tickets, trigger)) }]]);
      const written = tokensIn(answer.calls[0].arguments);
      router.calls++;
      router.decisions += triggers.length;
      if (countsPrompts)
        router.tokens += written + tokensIn(messages.map(({ text }) => text).join("") + JSON.stringify(tools));
      await clock.sleep(2000 + 10 * written);
      return answer;
    },
  }));
  const until = async (done) => {
    while (!world.host || !done(world.host.journal.view)) await world.time.step();
    return world.host.journal.view;
  };
  await until(() => world.chat.inbox);
  const say = (ms, text, place, thread, more) =>
    world.time.after(ms, () =>
      world.chat.say({
        text,
        place,
        thread: `${place}:${thread}`,
        sender: `slack:U${between(1, 40)}`,
        trust: "writer",
        addressed: text !== CHATTER,
        ...more,
      }),
    );
  return { world, router, until, say };
}

/** 300 messages in an hour. Returns how long each of its 20 requests took, and would in the ideal schedule. */
export async function teamDay(seed, { slots, passThrough }, tokensIn) {
  const { world, router, until, say } = await start(
    seed,
    { "superagent.maxWorkers": slots, "superagent.passThrough": passThrough },
    tokensIn,
    true,
  );
  const begin = world.time.now;
  const requests = Array.from({ length: 20 }, () => ({
    at: between(0, 60 * MINUTE_MS),
    ms: between(4 * MINUTE_MS, 16 * MINUTE_MS),
    place: pick(PLACES),
  })).sort((a, b) => a.at - b.at);
  for (const [index, { at, ms, place }] of requests.entries()) {
    say(at, `Please work ${ms} on it.`, place, `r${index}`);
    for (let times = 0; times < 3; times++)
      say(at + between(30_000, 3 * MINUTE_MS), "Also keep the old columns.", place, `r${index}`);
  }
  for (let index = 0; index < 220; index++) say(between(0, 60 * MINUTE_MS), CHATTER, pick(PLACES), index);
  const view = await until(
    (now) => now.totals.get("totals").evaluated === 300 && now.tickets.count("status = 'done'") === 20,
  );
  const took = requests.map(({ at, place }, index) => {
    const [result] = view.replies.where("thread = ? AND body ->> 'kind' = 'result' ORDER BY seq", `${place}:r${index}`);
    return result.at - begin - at;
  });
  world.end();
  // In order of arrival, with no routing, no model and no runtime: only the commands take time.
  const free = Array(slots).fill(0);
  const ideal = requests.map(({ at, ms }) => {
    const slot = free.indexOf(Math.min(...free));
    free[slot] = Math.max(free[slot], at) + ms;
    return free[slot] - at;
  });
  return { took, ideal, router };
}

/** Returns how long each message waited for its evaluation, in ten minutes at a rate or in a backlog. */
export async function routerLoad({ perMinute, backlog }, tokensIn) {
  const { world, router, until, say } = await start(1, {}, tokensIn, false);
  const total = backlog ?? Math.max(60, perMinute * 10);
  for (let index = 0, at = 0; index < total; index++)
    say(
      (at += backlog ? 0 : Math.round((-Math.log(1 - random()) * MINUTE_MS) / perMinute)),
      CHATTER,
      pick(PLACES),
      odds(0.5) ? index : "main",
    );
  const view = await until((now) => now.totals.get("totals").evaluated === total);
  const waits = view.evaluations.where("by = 'model'").map(({ at, trigger }) => at - view.triggers.get(trigger).at);
  world.end();
  return { waits, router };
}
