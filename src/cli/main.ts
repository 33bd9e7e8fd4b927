import { setFlagsFromString } from "node:v8";
import { type Command, Option } from "commander";
import type { ApiClient } from "../api/methods";
import { DEFAULT_BACKTEST_COMMITS } from "../client/backtest/backtest";
import { runClusterProgram } from "../client/cluster-program";
import { declareClusterCommands, type HubListenOptions, withHubOptions } from "../client/command-line/cluster-commands";
import { createProgram, print, printJson, runProgram } from "../client/command-line/terminal";
import { DATABASE_URL_VARIABLE, readVariable } from "../config/environment";
import { shortId, type Ticket } from "../domain/tickets/ticket";
import { UserError } from "../lib/errors";
import { handleAllowSettings } from "./commands/allow-settings";
import { type BacktestFlags, handleBacktest } from "./commands/backtest";
import { handleChannels, handlePr } from "./commands/channels";
import { handleDoctor } from "./commands/doctor";
import { type EvalFlags, handleEval } from "./commands/eval";
import { handleInit, type InitFlags } from "./commands/init";
import * as knowledge from "./commands/knowledge";
import { handleApprovals, handleChoose, handleNeeds, handleRevoke } from "./commands/needs";
import {
  handleBack,
  handleCheck,
  handleClean,
  handleConflicts,
  handleDiff,
  handleDiscard,
  handleDisk,
  handleMerge,
  handleResults,
  type MergeFlags,
} from "./commands/results";
import { handlePlace, type PlaceFlags } from "./commands/routing";
import { handleRun, handleSend, type MessageFlags, warnIfUnhosted } from "./commands/run";
import { handleServe } from "./commands/serve";
import { addTeamCommands, type RetireFlags } from "./commands/team";
import {
  type CliOutput,
  handleEvaluations,
  handleReplies,
  handleSession,
  handleTickets,
  handleTriggers,
} from "./commands/tickets";
import { handleTour } from "./commands/tour";
import { handleUndo } from "./commands/undo";
import { withConnection } from "./connect";
import { ticketToJson } from "./json";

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
    MessageFlags,
    MergeFlags,
    EvalFlags,
    HubListenOptions,
    InitFlags,
    RetireFlags,
    BacktestFlags,
    PlaceFlags,
    knowledge.KnowledgeFlags {
  model?: string;
}

const program = createProgram()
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
  act: (client: ApiClient, argument: string, options: Options, second: string) => Promise<CliOutput>,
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

function showStatus(ticket: Ticket): CliOutput {
  return { json: ticketToJson(ticket), text: `Ticket ${shortId(ticket.id)} is ${ticket.status}.` };
}

async function pause(client: ApiClient, paused: boolean): Promise<CliOutput> {
  await client.call("pause", { paused });
  return {
    json: { paused },
    text: paused ? "Routing is paused. Messages are stored, and tickets go on." : "Routing is on.",
  };
}

command("init", "find how this repository installs and tests, try that in the sandbox, and save it", handleInit)
  .option("--yes", "save without asking")
  .option("--share", "save in .vscode/settings.json, for all who work on the repository");
withMessageOptions(
  command("run <text>", "send a message, show progress, and end when the work does", (options, text) =>
    handleRun(text, options),
  ),
);
withMessageOptions(
  command("send <text>", "store a message and return; - reads it from standard input", (options, text) =>
    handleSend(text, options),
  ),
);
withHubOptions(
  command(
    "serve",
    `host this repository and its channels until signalled; with ${DATABASE_URL_VARIABLE}, as a hub`,
    (options) => (readVariable(process.env, DATABASE_URL_VARIABLE) ? runClusterProgram() : handleServe(options)),
  ),
);
recording("tickets", "list the tickets", handleTickets);
recording("triggers", "list the messages that have arrived", handleTriggers);
recording("evaluations", "list what was decided about them", handleEvaluations);
recording("replies", "list what Superagent has said", handleReplies);
recording(
  "session <id>",
  "print a ticket's session, or with ID-a1 its sub-agent's, or with ID-watchdog its reviews",
  handleSession,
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
recording("results <id>", "list a ticket's results, with their evidence", handleResults);
command("diff <id>", "print what a ticket's latest result changes", handleDiff);
command("merge <id>", "merge a ticket as your own commit, and close it", handleMerge)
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
  handleUndo,
);
command(
  "allow-settings",
  "show the settings that tickets have changed, and put them in effect",
  handleAllowSettings,
).option("--yes", "without asking");
recording("pr <id>", "push a ticket's result, and open its pull request", handlePr);
command("discard <id>", "close a ticket without its changes", handleDiscard);
command("check <id>", "run a ticket's checks again", handleCheck);
command("back <id> <number>", "put a ticket's files back to an earlier result", handleBack);
recording("conflicts", "list the open tickets that conflict with each other or with their branch", handleConflicts);
recording("disk", "show what the worktrees take up", handleDisk);
recording("clean [id]", "remove the worktree of a ticket that is at rest; its branch stays", handleClean)
  .option("--all", "of every such ticket")
  .option("--cache", "and the package cache");
recording("pause", "store messages without routing them", (client) => pause(client, true));
recording("unpause", "route messages again", (client) => pause(client, false));
recording("place <trigger>", "decide a held message, or overrule what was decided", handlePlace)
  .option("--new", "make a ticket of it")
  .option("--ticket <id>", "give it to this ticket")
  .option("--ignore", "ignore it")
  .option("--retry", "send it to the Router again")
  .option("--only <id>", "of several decisions, overrule only the one about this ticket");
recording("withdraw <trigger>", "take back a message that has not been routed yet", async (client, trigger) => {
  const [id] = await client.call("withdraw", { trigger });
  return { json: { withdrawn: id }, text: `Trigger ${id} is withdrawn.` };
});
recording("channels", "show how each channel is", handleChannels);
recording("needs", "list what waits for you", handleNeeds);
recording(
  "choose <id> <choice>",
  "settle an approval, a budget, a note or a stranger's message: see `needs`",
  (client, id, _options, choice) => handleChoose(client, id, choice),
);
recording("approvals", "list what you have allowed for good", handleApprovals);
recording("revoke <approval>", "take one of those back", handleRevoke);
recording("retry", "let work that waits for the model try again, as after a top-up", async (client) => {
  await client.call("retry", {});
  const problem = (await client.call("status", {})).modelProblem;
  if (problem) throw new UserError(problem);
  return { json: { retried: true }, text: "Work that waited for the model will try again." };
});
recording(
  "recall <words...>",
  "search all history, or look up a ticket, trigger or thread by its id",
  knowledge.handleRecall,
)
  .option("--since <date>", "from this day on, as YYYY-MM-DD")
  .option("--until <date>", "up to this day");
recording("memory", "list the notes that the Router and the Workers are given", knowledge.handleMemory);
recording("remember <text>", "add a note", knowledge.handleRemember)
  .addOption(new Option("--note <id>", "rewrite this one").conflicts("specialist"))
  .option("--specialist <name>", "for this specialist alone");
recording("forget <note>", "remove a note", knowledge.handleForget);
recording("specialists", "list the specialists, and what is wrong with their files", knowledge.handleSpecialists);
recording("findings", "list what the Watchdog has found", knowledge.handleFindings);
recording("drafts", "list the Watchdog's changes to routing, and what each would have changed", knowledge.handleDrafts);
recording("apply <draft>", "put a draft in effect", knowledge.createDraftHandler("apply"));
recording("dismiss <draft>", "turn a draft down", knowledge.createDraftHandler("dismiss"));
recording("revert <draft>", "take an applied draft back", knowledge.createDraftHandler("revert"));
command("backtest", "redo past commits, and judge the results and their labels by those commits' tests", handleBacktest)
  .option("--commits <number>", `how many (default: ${DEFAULT_BACKTEST_COMMITS})`)
  .option("--model <names>", "these models, with commas between them (default: the Worker's)")
  .option("--reference", "let the real change stand in for the model, which costs nothing")
  .option("--yes", "spend without asking");
command("eval", "score the Router's model on routing cases and on your overruled evaluations", handleEval)
  .option("--cases <file>", "these cases, in place of the built-in ones")
  .addOption(new Option("--own", "only your overruled evaluations").conflicts("cases"));
recording("export <folder>", "write all that is stored into a new folder", knowledge.handleExport);
recording(
  "erase [id]",
  "erase a ticket, a note or a trigger's thread for good; without --yes, show what would go",
  knowledge.handleErase,
)
  .option("--thread <key>", "a thread, with the tickets that it asked for")
  .option("--yes", "do it");
command("doctor", "check git, the settings, the store, the sandbox, the model and the channels", handleDoctor);
command("tour", "watch Superagent work in a scratch repository, with recorded model replies", handleTour);

addTeamCommands(recording);
for (const added of Object.values(declareClusterCommands(program))) added.action(runClusterProgram);

runProgram(program);
