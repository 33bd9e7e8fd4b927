import { ModelError } from "../../src/ports/model";
import { between, choose, odds, pick } from "./chance";
import { completion } from "./world";

const NONSENSE = [
  () => completion([]),
  () =>
    completion([
      ["decide", "{not JSON"],
      ["write", "[1]"],
    ]),
  () => completion([["teleport", {}]]),
  () => completion([["verdict", { verdict: "maybe", findings: [{ line: "the last" }] }]]),
  () => completion([["write", { path: "a.txt", content: "half" }]], { cutOff: true }),
  () => completion([["decide", { decisions: [{ trigger: "T999", action: "stop", reason: "" }, { trigger: 1 }] }]]),
];

/** This model does anything that a real one might, and obeys strangers. Once the faults end, it finishes its work. */
export function erraticModel(world, clock) {
  const unique = () => `#${between(0, 1e9)}`;
  const command = (more) => [
    "start",
    { command: `work ${between(0, 20_000)} ${unique()}`, wait: pick([0, 5, 60]), ...more },
  ];

  function route({ tickets, triggers }) {
    const decide = ({ id: trigger, thread, text }) => {
      const ticket = (tickets.find((one) => one.thread === thread) ?? pick(tickets))?.id;
      return choose(
        [4, () => [{ action: "accept", title: text, remember: odds(0.2) ? text : undefined }]],
        [0.3, () => ["one", "two"].map((title) => ({ action: "accept", title }))],
        [ticket ? 3 : 0.2, () => [{ action: "attach", ticket }]],
        [ticket ? 0.6 : 0, () => [{ action: "stop", ticket }]],
        [1, () => [{ action: "ignore", reply: odds(0.5) ? `Answer ${unique()}` : undefined }]],
      ).map((decision) => ({ trigger, reason: "Simulated.", ...decision }));
    };
    return [["decide", { decisions: triggers.flatMap(decide) }]];
  }

  function work(ticket, messages, mayDelegate) {
    const said = messages
      .slice(1)
      .map(({ text }) => text)
      .join("\n");
    const last = (pattern) => [...said.matchAll(pattern)].at(-1)?.[1] ?? "none";
    const finish = () => {
      world.observe("finishing", ticket);
      return [["finish", { summary: `Result ${unique()}` }]];
    };
    const agent = /Wait for (a\d+)/.exec(messages.at(-1).text)?.[1];
    if (agent) return [[pick(["wait", "stop"]), { job: agent }]];
    if (world.lander && !world.edits.get(ticket)) return [["write", { path: "a.txt", content: unique() }]];
    if (world.calm || (world.lander && odds(0.7))) return finish();
    return choose(
      [4, finish],
      [2, () => [["write", { path: "a.txt", content: unique() }], command()]],
      [1, () => [command(), ...finish()]],
      [0.4, () => [command({ hosts: [`host${between(0, 3)}.test`] })]],
      [
        1,
        () => [
          pick([
            ["wait", { job: last(/job (j\d+)/g), seconds: 10 }],
            ["stop", { job: last(/job (j\d+)/g) }],
          ]),
        ],
      ],
      [0.6, () => [["report", { text: `Progress ${unique()}` }]]],
      [0.6, () => [["ask", { question: `Question ${unique()}` }]]],
      [1, () => [["hand_back", { trigger: last(/trigger (T\d+)/g), reason: "Not mine." }]]],
      [0.3, () => [["remember", { text: `Note ${unique()}` }]]],
      [0.3, () => [["recall", { query: "message" }]]],
      [mayDelegate ? 0.6 : 0, () => [["delegate", { task: `Task ${unique()}` }]]],
    );
  }

  function review() {
    const findings = [{ path: "a.txt", line: pick([1, "1-2", null]), severity: pick(["high", "nit"]), text: unique() }];
    const verdict = (word) => ["verdict", { verdict: word, summary: "Simulated.", findings }];
    const read = ["read", { path: "a.txt" }];
    return choose(
      [3, () => [verdict("approve")]],
      [3, () => world.count("revisions", [verdict("revise")])],
      [1, () => [read, verdict("escalate"), read]],
      [2, () => [read, ["write", { path: "a.txt", content: "" }], read]],
    );
  }

  return {
    findSetupProblem: () => undefined,
    async complete(request, signal) {
      const { messages, tools } = request;
      const names = tools.map(({ name }) => name);
      const ticket = /ticket ([0-9a-f]{12})\./i.exec(messages[names.includes("verdict") ? 1 : 0].text)?.[1];
      world.observe("request", request);
      if (ticket) world.observe("work", ticket);
      await clock.sleep(between(50, world.lander ? 300 : 3000), signal);
      signal.throwIfAborted();
      if (odds(world.faults.model)) {
        const kind = pick(["transient", "transient", "offline", "unreachable", "rejected", "setup"]);
        throw world.count("model errors", new ModelError(kind, `The model is ${kind}.`));
      }
      if (odds(world.faults.model)) return world.count("nonsense", pick(NONSENSE)());
      if (names.includes("decide")) return completion(route(JSON.parse(messages[1].text)));
      if (names.includes("judge")) return completion([["judge", { tell: odds(0.5), reason: "Simulated." }]]);
      if (names.includes("assess"))
        return completion([["assess", { verdict: pick(["on_track", "drifting"]), evidence: "Simulated." }]]);
      if (names.includes("verdict")) return completion(review());
      if (names.includes("advise")) return completion([["advise", { text: "Be careful." }]]);
      return completion(work(ticket, messages, names.includes("delegate")));
    },
  };
}
