import { setFlagsFromString } from "node:v8";
import { type Command, Option } from "commander";
import type { Client } from "../api/table";
import { Refusal } from "../domain/refusal";
import { shortId, type Ticket } from "../domain/ticket";
import { DEFAULT_COMMITS } from "../host/backtest/backtest";
import { DATABASE_URL, declareClusterCommands, type HubOptions, runCluster, withHubOptions } from "../host/cluster";
import { variable } from "../host/settings";
import { newProgram, print, printJson, runProgram } from "../host/terminal";
import { allowSettings } from "./allow-settings";
import { backtest, type BacktestOptions } from "./backtest";
import { channels, pullRequest } from "./channels";
import { withConnection } from "./context";
import { doctor } from "./doctor";
import { type EvalOptions, scoreRouter } from "./eval";
import { init, type InitOptions } from "./init";
import * as knowledge from "./knowledge";
import { check, clean, conflicts, diff, discard, disk, goBack, type LandingOptions, merge, results } from "./landing";
import { evaluations, replies, session, type Shown, tickets, triggers } from "./lists";
import { approvals, choose, needs, revoke } from "./needs";
import { place, type PlaceOptions } from "./place";
import { type MessageOptions, run, send, warnIfUnhosted } from "./run";
import { serve } from "./serve";
import { ticketJson } from "./shapes";
import { addTeamCommands, type RetireOptions } from "./team";
import { tour } from "./tour";
import { undo } from "./undo";

// V8 would optimise SQLite after its first few queries, which costs a short command half of its processor time.
setFlagsFromString("--wasm-tiering-budget=200000000");

const HELP = `
Environment:
  SUPERAGENT_API_KEY       the model's key (DeepSeek's, unless the address is changed)
  SUPERAGENT_BASE_URL      any OpenAI-compatible endpoint, such as http://localhost:11434/v1
  SUPERAGENT_ROUTER_MODEL  the model that routes
  SUPERAGENT_WORKER_MODEL  the model that works
  SUPERAGENT_MAX_WORKERS   how many tickets run at once
  SUPERAGENT_SANDBOX       on (default), ask (no sandbox; commands need approval) or off
  SUPERAGENT_HUB           a team's hub, and after commas its standbys
  SUPERAGENT_HUB_TOKEN     your token for it
  SUPERAGENT_HOME          where stores and worktrees are kept (default ~/.superagent)

Exit codes: 0 success, 1 failed or stopped, 2 wrong usage or set-up, 3 waiting for a person.`;

interface Options
  extends
    MessageOptions,
    LandingOptions,
    EvalOptions,
    HubOptions,
    InitOptions,
    RetireOptions,
    BacktestOptions,
    PlaceOptions,
    knowledge.KnowledgeOptions {
  model?: string;
}

const program = newProgram()
  .description("Coding agents that run themselves: each request becomes a ticket with its own git worktree.")
  .addHelpText("after", HELP);

/** `act` gets the command's arguments, and may return an exit code. */
function command(
  usage: string,
  description: string,
  act: (options: Options, first: string, second: string) => Promise<unknown>,
): Command {
  const added = program.command(usage).description(description);
  return added.action(async () => {
    const [first = "", second = ""] = usage.endsWith("...>") ? [added.args.join(" ")] : added.args;
    const code = await act(added.optsWithGlobals<Options>(), first, second);
    if (typeof code === "number") process.exitCode = code;
  });
}

/** A command that starts no work: it reads or records, and shows the answer. */
function recording(
  usage: string,
  description: string,
  act: (client: Client, argument: string, options: Options, second: string) => Promise<Shown>,
): Command {
  return command(usage, description, async (options, argument, second) => {
    await withConnection(options, { working: false }, async (client) => {
      const before = await client.call("status", {});
      const { json, text } = await act(client, argument, options, second);
      if (options.json) printJson(json);
      else print(text);
      const after = await client.call("status", {});
      const freed = after.needs < before.needs && !/^(erase|forget|remember)/.test(usage) && !/^N\d/i.test(argument);
      if (after.queued > before.queued || freed) await warnIfUnhosted(client);
    });
  });
}

function withMessageOptions(added: Command): void {
  added
    .option("--thread <key>", "the conversation that it belongs to (default: a new one)")
    .option("--key <key>", "a key of your own; sending it again stores nothing new")
    .addOption(new Option("--new", "make a new ticket, without asking the Router's model").conflicts("ticket"))
    .option("--ticket <id>", "give it to this ticket, without asking the Router's model")
    .option("--plan", "make a new ticket that has its plan approved before it changes anything")
    .option("--after <id>", "make a new ticket that waits for this one, and starts from its result")
    .option("--specialist <name>", "make a new ticket for this specialist")
    .option("--attach <file>", "attach a text file or a picture; may be repeated", (file, files?: string[]) => [
      ...(files ?? []),
      file,
    ]);
}

function showStatus(ticket: Ticket): Shown {
  return { json: ticketJson(ticket), text: `Ticket ${shortId(ticket.id)} is ${ticket.status}.` };
}

async function pause(client: Client, paused: boolean): Promise<Shown> {
  await client.call("pause", { paused });
  return {
    json: { paused },
    text: paused ? "Routing is paused. Messages are stored, and tickets go on." : "Routing is on.",
  };
}

command("init", "find how this repository installs and tests, try that in the sandbox, and save it", init)
  .option("--yes", "save without asking")
  .option("--share", "save in .vscode/settings.json, for all who work on the repository");
withMessageOptions(
  command("run <text>", "send a message, show progress, and end when the work does", (options, text) =>
    run(text, options),
  ),
);
withMessageOptions(
  command("send <text>", "store a message and return; - reads it from standard input", (options, text) =>
    send(text, options),
  ),
);
withHubOptions(
  command(
    "serve",
    `host this repository and its channels until signalled; with ${DATABASE_URL}, as a hub`,
    (options) => (variable(process.env, DATABASE_URL) ? runCluster() : serve(options)),
  ),
);
recording("tickets", "list the tickets", tickets);
recording("triggers", "list the messages that have arrived", triggers);
recording("evaluations", "list what was decided about them", evaluations);
recording("replies", "list what Superagent has said", replies);
recording(
  "session <id>",
  "print a ticket's session, or with ID-a1 its sub-agent's, or with ID-watchdog its reviews",
  session,
);
recording("stop <id>", "stop a ticket; its work is kept", async (client, ticket) =>
  showStatus(await client.call("stop", { ticket })),
);
recording("resume <id>", "resume a stopped or failed ticket", async (client, ticket, { model }) =>
  showStatus(await client.call("resume", { ticket, model })),
).option("--model <name>", "let another model take it over, also if it is done");
recording("front <id>", "move a ticket to the front of the queue", async (client, ticket) =>
  showStatus(await client.call("prioritise", { ticket })),
);
recording("results <id>", "list a ticket's results, with their evidence", results);
command("diff <id>", "print what a ticket's latest result changes", diff);
command("merge <id>", "merge a ticket as your own commit, and close it", merge)
  .option("--squash", "make one ordinary commit")
  .addOption(new Option("--apply", "change your working tree, and commit nothing").conflicts(["squash", "message"]))
  .option("-m, --message <text>", "the commit's message")
  .option("--here", "into the current branch, though the ticket was made from another")
  .option("--force", "though its checks fail")
  .option("--allow-hooks", "though it changes what your git hooks run, outside the sandbox")
  .option("--allow-settings", "put the settings that it changes in effect");
command(
  "undo [id]",
  "take back your last landing, discard, going back or forgetting, or that of a ticket or a note",
  undo,
);
command("allow-settings", "show the settings that tickets have changed, and put them in effect", allowSettings).option(
  "--yes",
  "without asking",
);
recording("pr <id>", "push a ticket's result, and open its pull request", pullRequest);
command("discard <id>", "close a ticket without its changes", discard);
command("check <id>", "run a ticket's checks again", check);
command("back <id> <number>", "put a ticket's files back to an earlier result", goBack);
recording("conflicts", "list the open tickets that conflict with each other or with their branch", conflicts);
recording("disk", "show what the worktrees take up", disk);
recording("clean [id]", "remove the worktree of a ticket that is at rest; its branch stays", clean)
  .option("--all", "of every such ticket")
  .option("--cache", "and the package cache");
recording("pause", "store messages without routing them", (client) => pause(client, true));
recording("unpause", "route messages again", (client) => pause(client, false));
recording("place <trigger>", "decide a held message, or overrule what was decided", place)
  .option("--new", "make a ticket of it")
  .option("--ticket <id>", "give it to this ticket")
  .option("--ignore", "ignore it")
  .option("--retry", "send it to the Router again")
  .option("--only <id>", "of several decisions, overrule only the one about this ticket");
recording("withdraw <trigger>", "take back a message that has not been routed yet", async (client, trigger) => {
  const [id] = await client.call("withdraw", { trigger });
  return { json: { withdrawn: id }, text: `Trigger ${id} is withdrawn.` };
});
recording("channels", "show how each channel is", channels);
recording("needs", "list what waits for you", needs);
recording(
  "choose <id> <choice>",
  "settle an approval, a budget, a note or a stranger's message: see `needs`",
  (client, id, _options, choice) => choose(client, id, choice),
);
recording("approvals", "list what you have allowed for good", approvals);
recording("revoke <approval>", "take one of those back", revoke);
recording("retry", "let work that waits for the model try again, as after a top-up", async (client) => {
  await client.call("retry", {});
  const problem = (await client.call("status", {})).modelProblem;
  if (problem) throw new Refusal(problem);
  return { json: { retried: true }, text: "Work that waited for the model will try again." };
});
recording("recall <words...>", "search all history, or look up a ticket, trigger or thread by its id", knowledge.recall)
  .option("--since <date>", "from this day on, as YYYY-MM-DD")
  .option("--until <date>", "up to this day");
recording("memory", "list the notes that the Router and the Workers are given", knowledge.memory);
recording("remember <text>", "add a note", knowledge.remember)
  .addOption(new Option("--note <id>", "rewrite this one").conflicts("specialist"))
  .option("--specialist <name>", "for this specialist alone");
recording("forget <note>", "remove a note", knowledge.forget);
recording("specialists", "list the specialists, and what is wrong with their files", knowledge.specialists);
recording("findings", "list what the Watchdog has found", knowledge.findings);
recording("drafts", "list the Watchdog's changes to routing, and what each would have changed", knowledge.drafts);
recording("apply <draft>", "put a draft in effect", knowledge.tune("apply"));
recording("dismiss <draft>", "turn a draft down", knowledge.tune("dismiss"));
recording("revert <draft>", "take an applied draft back", knowledge.tune("revert"));
command("backtest", "redo past commits, and judge the results and their labels by those commits' tests", backtest)
  .option("--commits <number>", `how many (default: ${DEFAULT_COMMITS})`)
  .option("--model <names>", "these models, with commas between them (default: the Worker's)")
  .option("--reference", "let the real change stand in for the model, which costs nothing")
  .option("--yes", "spend without asking");
command("eval", "score the Router's model on routing cases and on your overruled evaluations", scoreRouter)
  .option("--cases <file>", "these cases, in place of the built-in ones")
  .addOption(new Option("--own", "only your overruled evaluations").conflicts("cases"));
recording("export <folder>", "write all that is stored into a new folder", knowledge.exportTo);
recording(
  "erase [id]",
  "erase a ticket, a note or a trigger's thread for good; without --yes, show what would go",
  knowledge.erase,
)
  .option("--thread <key>", "a thread, with the tickets that it asked for")
  .option("--yes", "do it");
command("doctor", "check git, the settings, the store, the sandbox, the model and the channels", doctor);
command("tour", "watch Superagent work in a scratch repository, with recorded model replies", tour);

addTeamCommands(recording);
for (const added of Object.values(declareClusterCommands(program))) added.action(runCluster);

runProgram(program);
