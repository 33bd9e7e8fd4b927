// Every command of `superagent`, in the order of its help. To add a command, write its handler in ./commands, and
// add a line here: `addApiCommand` if the command only calls the API and prints the answer, and otherwise `addCommand`.

import "./zod-settings";
import { setFlagsFromString } from "node:v8";
import { type Command, Option } from "commander";
import { DEFAULT_BACKTEST_COMMITS } from "../client/backtest/backtest";
import { runClusterProgram } from "../client/cluster-program";
import { declareClusterCommands, withHubOptions } from "../client/command-line/cluster-commands";
import { runProgram } from "../client/command-line/terminal";
import { DATABASE_URL_VARIABLE } from "../config/environment";
import { Settings } from "../config/settings";
import { DEFAULT_RULE_LINES } from "../domain/merging/landing-rule";
import { OWN_WORKER } from "../domain/tickets/agent-choice";
import { TicketStatus } from "../domain/tickets/status";
import { addApiCommand, addCommand, cliProgram } from "./command";
import { handleAllowSettings } from "./commands/allow-settings";
import { handleBacktest } from "./commands/backtest";
import { handleComment } from "./commands/comment";
import { handleDoctor } from "./commands/doctor";
import { handleEval } from "./commands/eval";
import { handleInit } from "./commands/init";
import * as knowledge from "./commands/knowledge";
import * as rules from "./commands/landing-rules";
import { handleMerge } from "./commands/merge";
import { handleQueue } from "./commands/merge-queue";
import * as needs from "./commands/needs";
import { DEFAULT_OVERVIEW_DAYS, handleOverview } from "./commands/overview";
import { handlePictures } from "./commands/pictures";
import { handlePreview } from "./commands/preview";
import * as results from "./commands/results";
import * as routing from "./commands/routing";
import { handleRun, handleSend } from "./commands/run";
import { handleChannels, handleServe } from "./commands/serve";
import { handleSetUpModel } from "./commands/set-up-model";
import { handleDiff, handleShow } from "./commands/show";
import { handleStatus, handleStopBackground } from "./commands/status";
import * as storage from "./commands/storage";
import * as team from "./commands/team";
import * as tickets from "./commands/tickets";
import { handleTour } from "./commands/tour";
import { handleUndo } from "./commands/undo";
import * as watchdog from "./commands/watchdog";

cliProgram.hook("preAction", (_program, command) => {
  // This loads `fetch` from Node's compiled code, which V8 refuses once a flag has changed.
  if (command.name() === "run") new Headers();
  // V8 would spend a third of a second on optimising SQLite, which not even the replay of a long journal gets back.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
});

const HELP_FOOTER = `
Environment:
  SUPERAGENT_API_KEY       the key for the provider's address, which is DeepSeek's unless you choose another
  ANTHROPIC_API_KEY, DEEPSEEK_API_KEY, GEMINI_API_KEY, OPENAI_API_KEY, OPENROUTER_API_KEY
                           each provider's own key, used once you have chosen that provider
  SUPERAGENT_BASE_URL      the provider's address, such as https://api.anthropic.com or http://localhost:11434/v1
  SUPERAGENT_MODEL_API     chat, responses, anthropic or gemini, if the address does not show which
  SUPERAGENT_ROUTER_MODEL  the model that routes messages
  SUPERAGENT_WORKER_MODEL  the model that works on tickets
  SUPERAGENT_REVIEWER_MODEL
                           the model that reviews results, if it is not the Worker's
  SUPERAGENT_MAX_WORKERS   how many tickets run at once
  SUPERAGENT_SANDBOX       on (default), ask (no sandbox; commands need approval) or off
  SUPERAGENT_HUB           the addresses of a team's hub and its standbys, separated by commas
  SUPERAGENT_HUB_TOKEN     your token for the hub
  SUPERAGENT_HOME          where stores and worktrees are kept (default ~/.superagent)

Exit codes: 0 success, 1 failed or stopped, 2 wrong usage or set-up, 3 waiting for a person or the model,
130 interrupted.`;

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function withMessageOptions(command: Command): void {
  command
    .option("--thread <key>", "the conversation that the message belongs to (default: a new one)")
    .option("--key <key>", "your own key for the message, so that sending it twice stores it once")
    .addOption(new Option("--new", "start a ticket, without asking the Router's model").conflicts("ticket"))
    .option("--ticket <id>", "give the message to this ticket, without asking the Router's model")
    .option("--plan", "start a ticket that changes nothing until you approve its plan")
    .option("--after <id>", "start a ticket that waits for this ticket, and builds on its result")
    .option("--specialist <name>", "start a ticket for this specialist")
    .option("--agent <name>", "start a ticket that this outside agent does")
    .option("--attach <file>", "attach a text file or a picture; repeat it for more", collect);
}

cliProgram
  .description("Coding agents that run themselves: each request becomes a ticket with its own git worktree.")
  .addHelpText("after", HELP_FOOTER);

cliProgram.commandsGroup("Sending messages:");
withMessageOptions(addCommand("run <text>", "send a message, show progress, and end when the work does", handleRun));
withMessageOptions(addCommand("send <text>", "store a message and return at once; - reads standard input", handleSend));
addApiCommand("withdraw <trigger>", "take back a message that is not routed yet", routing.handleWithdraw);
addApiCommand("pause", "pause routing; new messages are stored and wait", routing.createPauseHandler(true));
addApiCommand("unpause", "resume routing", routing.createPauseHandler(false));
addApiCommand("place <trigger>", "route a held message yourself, or correct the Router", routing.handlePlace)
  .option("--new", "start a ticket for the message")
  .option("--ticket <id>", "give the message to this ticket")
  .option("--ignore", "ignore the message")
  .option("--retry", "send the message to the Router again")
  .option("--only <id>", "if there were several decisions, correct only the one about this ticket");
addApiCommand("triggers", "list the messages, and what became of each", routing.handleTriggers);
addApiCommand("evaluations", "list the routing decisions", routing.handleEvaluations);
addApiCommand("replies", "list what Superagent has said", routing.handleReplies);

cliProgram.commandsGroup("Following tickets:");
addCommand("status", "show which process hosts the repository, and what runs or waits", handleStatus).option(
  "--all",
  "show every repository on this machine, from any folder",
);
addApiCommand("tickets", "list the tickets", tickets.handleTickets);
addApiCommand("overview [words...]", "sum up recent tickets: cost, interruptions, time and rework", handleOverview)
  .option("--days <number>", `how far to look back (default: ${DEFAULT_OVERVIEW_DAYS})`)
  .addOption(new Option("--status <name>", "only tickets with this status").choices(TicketStatus.options));
addApiCommand(
  "session <id>",
  "print a ticket's session; ID-a1 names its first sub-agent's, ID-r1 its first review, and ID-watchdog the Watchdog's checks",
  tickets.handleSession,
);
addApiCommand("stop <id...>", "stop tickets, and keep their work", tickets.handleStop);
addApiCommand("resume <id...>", "resume stopped or failed tickets", tickets.handleResume)
  .option("--model <name>", "continue with another model, even if the ticket is done")
  .option("--agent <name>", `continue with another agent, or with "${OWN_WORKER}" for the built-in Worker`);
addApiCommand("front <id>", "move a ticket to the front of the queue", tickets.handleFront);
addApiCommand("needs", "list what waits for you", needs.handleNeeds);
addApiCommand("choose <id> <choice>", "answer an item that `needs` lists, such as an approval", needs.handleChoose);
addApiCommand(
  "later <id>",
  "put an item that `needs` lists behind the rest, until it changes",
  needs.handleLater,
).option("--undo", "put it back in its place");
addApiCommand("approvals", "list your lasting approvals", needs.handleApprovals);
addApiCommand("revoke <approval>", "take back a lasting approval", needs.handleRevoke);
addApiCommand("retry", "retry work that waits for the model, as after you add credit", needs.handleRetry);

cliProgram.commandsGroup("Reviewing and landing:");
addApiCommand("show <id>", "summarise a ticket's latest result: its changes, risks, evidence and review", handleShow);
addApiCommand("results <id>", "list a ticket's results and their checks", results.handleResults);
addApiCommand(
  "pictures <id>",
  "save the pictures of a ticket's latest result, and print their paths",
  handlePictures,
).option("--out <folder>", "save them here, and not in a new temporary folder");
addCommand("diff <id>", "print a ticket's latest result as a patch", handleDiff).option(
  "--since-seen",
  "print only what is new since the result that you last looked at",
);
addCommand(
  "preview [id]",
  "run the site of a ticket's latest result, and open it; with no id, list those that run",
  handlePreview,
)
  .option("--no-open", "only print the address")
  .option("--stop", "end the ticket's preview, or with no id all of them");
addCommand("comment <id> <text>", "tell the Worker about a place in a picture of its latest result", handleComment)
  .requiredOption("--at <x,y[,width,height]>", "the place, in pixels from the picture's top left corner")
  .option("--page <number>", "which of the result's pages (default: 1)");
addCommand("merge [id...]", "merge tickets as your own commits, and close them; several are queued", handleMerge)
  .option("--ready", "queue every verified result that the Reviewer does not object to, and wait")
  .option("--squash", "make one ordinary commit")
  .addOption(new Option("--apply", "change your working tree, and commit nothing").conflicts(["squash", "message"]))
  .option("-m, --message <text>", "the commit's message")
  .option("--here", "merge into the current branch, even if the ticket started from another")
  .option("--force", "merge even if the ticket's checks fail")
  .option("--allow-hooks", "merge even if the ticket changes what your git hooks run, outside the sandbox")
  .option("--allow-settings", "also put in effect the settings that the ticket changes");
addApiCommand("queue", "list the merge queue", handleQueue).option("--remove <id...>", "first take these tickets out");
addCommand("add-landing-rule", "try a rule on past tickets, and let it land results without you", rules.handleAddRule)
  .requiredOption("--paths <pattern...>", "the files that may change, in quotes, such as 'docs/**'")
  .option("--max-lines <number>", `the most added and removed lines (default: ${DEFAULT_RULE_LINES})`)
  .option("--yes", "save without asking");
addApiCommand("landing-rules [id]", "list your landing rules, or what each says of a ticket", rules.handleRules);
addApiCommand("remove-landing-rule <rule>", "remove a rule, and take back what it queued", rules.handleRemoveRule);
addApiCommand("digest", "list what your rules have landed", rules.handleDigest).option(
  "--dismiss",
  "then clear the list",
);
addCommand("discard <id...>", "close tickets without their changes", results.handleDiscard);
addCommand("check <id>", "run a ticket's checks again", results.handleCheck);
addCommand("back <id> <number>", "restore a ticket's files to an earlier result", results.handleBack);
addCommand("undo [id]", "take back the last merge, discard, back or forget, or that of one ticket or note", handleUndo);
addApiCommand("pr <id>", "push a ticket's result, and open its pull request", results.handlePr);
addApiCommand("conflicts", "list open tickets that conflict with each other or their branch", results.handleConflicts);
addCommand("allow-settings", "show the settings that tickets have changed, and allow them", handleAllowSettings).option(
  "--yes",
  "put the settings in effect without asking",
);

cliProgram.commandsGroup("Memory and the Watchdog:");
addApiCommand("recall <words...>", "search history, or look up a ticket, trigger or thread", knowledge.handleRecall)
  .option("--since <date>", "search from this day on, given as YYYY-MM-DD")
  .option("--until <date>", "search up to this day");
addApiCommand("memory", "list the notes that the Router and the Workers are given", knowledge.handleMemory);
addApiCommand("remember <text>", "add a note", knowledge.handleRemember)
  .addOption(new Option("--note <id>", "rewrite this note instead").conflicts("specialist"))
  .option("--specialist <name>", "give the note to this specialist only");
addApiCommand("forget <note>", "remove a note", knowledge.handleForget);
addApiCommand("specialists", "list the specialists, and any errors in their files", knowledge.handleSpecialists);
addApiCommand("findings", "list what the Watchdog has found", watchdog.handleFindings);
addApiCommand("drafts", "list the Watchdog's proposed changes to routing, and their effects", watchdog.handleDrafts);
addApiCommand("apply <draft>", "put a draft in effect", watchdog.createDraftHandler("apply"));
addApiCommand("dismiss <draft>", "reject a draft", watchdog.createDraftHandler("dismiss"));
addApiCommand("revert <draft>", "take back an applied draft", watchdog.createDraftHandler("revert"));
addCommand("eval", "score the Router's model on routing cases and on the decisions that you corrected", handleEval)
  .addOption(
    new Option("--reviewer", "score the Reviewer's model, on changes with and without a flaw").conflicts("own"),
  )
  .option("--cases <file>", "use these cases instead of the built-in ones")
  .addOption(new Option("--own", "use only the decisions that you corrected").conflicts("cases"));

// `helpCommand` puts the built-in `help` in this group.
cliProgram.commandsGroup("Set-up and upkeep:").helpCommand(true);
addCommand("set-up-model", "choose a provider and its models, test them, and save them", handleSetUpModel)
  .option("--provider <name>", "a name from --list, or an address; with this, nothing is asked")
  .addOption(
    new Option("--api <name>", "the API, if the address does not show it").choices(
      Settings.shape["superagent.model.api"].unwrap().options,
    ),
  )
  .option("--worker <model>", "the model that works on tickets (default: the suggested one)")
  .option("--router <model>", "the model that routes messages (default: --worker, or the suggested one)")
  .option("--router-provider <name>", "another provider for the Router")
  .option("--list", "only list the providers, or with --provider its models")
  .option("--force", "save even if the test fails");
addCommand("init", "find this repository's set-up, test and site commands, try them, and save them", handleInit)
  .option("--yes", "save without asking")
  .option("--share", "save in .vscode/settings.json, for everyone who works on the repository");
addCommand("doctor", "check git, the settings, the store, the sandbox, the model and the channels", handleDoctor);
addCommand("tour", "watch Superagent work in a scratch repository, with recorded model replies", handleTour);
const serveSummary = `run tickets and channels until you end it; with ${DATABASE_URL_VARIABLE}, as a team's hub`;
withHubOptions(addCommand("serve", serveSummary, handleServe));
addCommand(
  "stop-background",
  "end the process that took over when the last window closed",
  handleStopBackground,
).option("--all", "do so for every repository on this machine");
addApiCommand("channels", "show the state of each channel", handleChannels);
addCommand("backtest", "redo past commits, and judge the results and labels by those commits' tests", handleBacktest)
  .option("--commits <number>", `how many commits to redo (default: ${DEFAULT_BACKTEST_COMMITS})`)
  .option("--model <names>", "the models to test, separated by commas (default: the Worker's, or the default agent)")
  .option(
    "--agent <name>",
    `an agent to test, or "${OWN_WORKER}" for the built-in Worker; repeat it to compare`,
    collect,
  )
  .option("--reference", "use each commit's real change instead of a model, which costs nothing")
  .option("--yes", "spend money without asking");
addApiCommand("disk", "show how much disk space the worktrees use", storage.handleDisk);
addApiCommand("clean [id]", "remove an idle ticket's worktree, and keep its branch", storage.handleClean)
  .option("--all", "remove the worktrees of all idle tickets")
  .option("--cache", "remove the package cache");
addApiCommand("export <folder>", "write all history into a new folder", storage.handleExport);
addApiCommand("erase [id]", "permanently erase a ticket, a note or a trigger's thread", storage.handleErase)
  .option("--thread <key>", "erase this thread, with the tickets that it asked for")
  .option("--yes", "really erase; without this, the command only shows what it would erase");

cliProgram.commandsGroup("Teams:");
for (const command of Object.values(declareClusterCommands(cliProgram))) command.action(runClusterProgram);
addApiCommand("devices", "list the hub's devices, with their open tickets", team.handleDevices);
addApiCommand("retire <device>", "give a device no new tickets, and move its open ones elsewhere", team.handleRetire)
  .option("--to <device>", "move the tickets here (default: where each requester's new tickets would go)")
  .option("--from-results", "if the device is offline, move each ticket's latest result, without later work")
  .option("--undo", "let the device take new tickets again");
addApiCommand("decisions [id]", "list who decided what, for all tickets or for one", team.handleDecisions);

runProgram(cliProgram);
