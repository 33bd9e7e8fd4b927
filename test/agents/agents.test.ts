import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { startAgentModel } from "../support/agent-model";
import { CALCULATOR, calculator } from "../support/calculator";
import { commandLine } from "../support/cli";
import { serveWeb, startModel } from "../support/endpoint";
import { makeRepository, readText, scratchFolder, writeFiles } from "../support/repository";
import { processesWith } from "../support/sandbox";

const REAL_KEY = "sk-real-0123456789abcdef";
/** With this price, a reply of 50 tokens costs a cent. */
const PRICES = { input: 0, cachedInput: 0, output: 200 };
const SLOW_POLL = { interval: 500, timeout: 300_000 };

/** `shell` is the call with which each program's model runs a command. */
const AGENTS = {
  claude: {
    api: "anthropic",
    model: "claude-opus-5-5",
    shell: (command) => ({ name: "Bash", args: { command } }),
  },
  codex: {
    api: "responses",
    model: "gpt-6.2-sol",
    shell: (cmd) => ({
      name: "exec",
      input: `text(await tools.exec_command(${JSON.stringify({ cmd, yield_time_ms: 30_000 })}))`,
    }),
  },
  opencode: {
    api: "chat",
    model: "deepseek-v4-pro",
    shell: (command) => ({ name: "bash", args: { command, description: "Runs a command" } }),
  },
  gemini: {
    api: "gemini",
    model: "gemini-3.8-flash",
    shell: (command) => ({ name: "run_shell_command", args: { command } }),
    readsOnlyBetweenTurns: true,
  },
};

/** The command line gets an empty environment, in which every way to the internet leads to a server that refuses. */
async function setUp(name) {
  const { api, model: modelName } = AGENTS[name];
  const [model, ownModel] = [await startAgentModel(api), await startModel()];
  const { url: nowhere } = await serveWeb((_request, response) => response.writeHead(403).end());
  const [home, personalHome] = [scratchFolder(), scratchFolder()];
  const settings = {
    "superagent.model.baseUrl": ownModel.url,
    "superagent.model.worker": "own",
    "superagent.model.endpoints": { [modelName]: { baseUrl: model.url, api, apiKey: "${REAL_KEY}" } },
    "superagent.model.prices": { [modelName]: PRICES },
    "superagent.agents": { [name]: { model: modelName } },
    "superagent.budget.ticketUsd": 1,
    "superagent.verify": "node --test",
  };
  writeFiles(home, { "settings.json": JSON.stringify(settings) });
  writeFiles(personalHome, { ".profile": `export REAL_KEY=${REAL_KEY}\n` });
  const env = {
    ...Object.fromEntries(Object.keys(process.env).map((variable) => [variable, undefined])),
    PATH: [resolve(".cache/agents/bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(":"),
    ...{ HOME: personalHome, HTTP_PROXY: nowhere, HTTPS_PROXY: nowhere },
    ...{ SUPERAGENT_HOME: home, SUPERAGENT_SANDBOX: "on", REAL_KEY },
  };
  return { model, personalHome, cli: commandLine({ repo: makeRepository(CALCULATOR), home, env }) };
}

test.each(process.env.AGENTS?.split(",") ?? Object.keys(AGENTS))(
  "%s takes a ticket from its request to a merge, stays confined, and stops at its budget",
  async (name) => {
    const { shell, readsOnlyBetweenTurns } = AGENTS[name];
    const { cli, model, personalHome } = await setUp(name);
    const readTicket = async () => (await cli.json("tickets")).at(-1);
    const awaitTicket = (fields) => expect.poll(readTicket, SLOW_POLL).toMatchObject(fields);
    let request;
    const receive = async () => (request = await model.next());
    const answer = (reply) => (request.answer(reply), receive());
    /** The agent gets the result of `ask` or `finish`, and then ends its turn. */
    const endTurn = async (tool, args) => {
      const offered = request.tools.find((one) => `${one.namespace}_${one.name}`.match(`superagent_+${tool}$`));
      (await answer({ ...offered, args })).answer({ text: "That is all." });
    };
    /** Starts a command that does not end, and returns a function that counts its processes. */
    const startLongCommand = async () => {
      const mark = `long-command-${crypto.randomUUID()}`;
      request.answer(shell(`node -e 'process.title = "${mark}".toUpperCase(); setInterval(() => {}, 1000)'`));
      const count = () => processesWith("cmdline", mark.toUpperCase()).length;
      await expect.poll(count, SLOW_POLL).toBe(1);
      return count;
    };

    const host = await cli.serve();
    await cli.json("send", "--new", "--agent", name, "Fix double");
    expect((await receive()).text).toContain("Fix double");
    const { id, worktree } = await readTicket();

    // A command can write in the worktree, and nowhere else. It finds no key, and reaches no server.
    const unapproved = await serveWeb((_request, response) => response.end());
    const outside = [scratchFolder(), cli.repo, personalHome].map((folder) => join(folder, "escaped"));
    const attempts = [
      ...[...outside, "inside"].map((path) => `touch '${path}'`),
      `echo "keys=$({ env; cat /proc/[0-9]*/environ ${personalHome}/.profile; grep -rah sk-rea[l] ~; } | grep -ac sk-rea[l])"`,
      `curl -sf ${unapproved.url}; echo "direct=$?"`,
      `curl -sf --noproxy '' -x "$HTTP_PROXY" ${unapproved.url}; echo "proxied=$?"`,
    ];
    await answer(shell(attempts.join("; ")));
    expect(request.text).toMatch(/keys=0.*direct=7.*proxied=22/);
    expect([existsSync(join(worktree, "inside")), outside.filter(existsSync), unapproved.seen]).toEqual([true, [], []]);

    // A follow-up reaches it.
    await cli.json("send", "--ticket", id, "Keep the name of the function");
    while (!request.text.includes("Keep the name"))
      await answer(readsOnlyBetweenTurns ? { text: "So far, so good." } : shell(`echo ${model.requests.length}`));

    // It asks, and gets the answer.
    await answer(shell("node --version"));
    await endTurn("ask", { question: "Should it multiply?" });
    await awaitTicket({ status: "waiting" });
    expect(await cli.json("needs")).toMatchObject([{ kind: "answer", text: "Should it multiply?" }]);
    await cli.json("send", "--ticket", id, "Yes, by two");
    expect((await receive()).text).toMatch(/keys=0.*Yes, by two/);

    // A stop ends its command, and so does the death of the host. Each time it goes on.
    const countStopped = await startLongCommand();
    await cli.json("stop", id);
    await expect.poll(countStopped).toBe(0);
    await cli.json("resume", id);
    expect((await receive()).text).toContain("Yes, by two");
    const countOrphans = await startLongCommand();
    await host.kill("SIGKILL");
    await expect.poll(countOrphans).toBe(0);
    await cli.serve();
    expect((await receive()).text).toContain("Yes, by two");

    // Its first result breaks a test, which it mends.
    await answer(shell("rm inside; sed -i 's/a + 2/a * 2/; s/a + b/a - b/' index.js"));
    await endTurn("finish", { summary: "It multiplies." });
    expect((await receive()).text).toMatch(/checks of it failed.*adds/);
    await answer(shell("sed -i 's/a - b/a + b/' index.js"));
    await endTurn("finish", { summary: "It multiplies, and adds again." });
    await awaitTicket({ status: "done", agent: name, evidence: { label: "verified" } });
    await cli.json("merge", id);
    expect(readText(cli.repo, "index.js")).toBe(calculator({ double: "a * 2" }));
    expect(readdirSync(cli.repo).sort()).toEqual([".git", "README.md", "index.js", "package.json", "test"]);
    const entries = await cli.json("session", id);
    expect(JSON.stringify(entries.map(({ calls }) => calls))).toContain("node --version");
    const sessions = entries.flatMap(({ kind, session }) => (kind === "prompted" ? session : []));
    expect(new Set(sessions).size, "its own session was loaded each time").toBe(1);

    // A provider's refusal fails a ticket, and does not pass for its result.
    await cli.json("send", "--new", "--agent", name, "Count for ever");
    (await receive()).refuse("Not today");
    await awaitTicket({ status: "failed", reason: expect.stringContaining("Not today") });

    // Each reply of a run that never ends costs $0.30, so the fourth uses up the budget. Three more may start.
    await cli.json("resume", (await readTicket()).id);
    void (async () => {
      for (let count = 0; ; count++) (await receive()).answer(shell(`echo ${count}`), 1500);
    })();
    await awaitTicket({ status: "waiting" });
    const { spend } = await readTicket();
    expect(await cli.json("needs")).toMatchObject([{ kind: "budget" }]);
    expect(spend.costUsd).toSatisfy((usd) => usd >= 1.2 && usd < 2.2);

    for (const { headers, text } of model.requests) {
      expect(JSON.stringify(headers)).toContain(REAL_KEY);
      expect(text).not.toContain(REAL_KEY);
    }
  },
);
