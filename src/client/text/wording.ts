import type { ChangedSetting } from "../../domain/merging/landing";
import type { UndoableAction } from "../../domain/merging/undo";
import type { RemoteChannel } from "../../domain/messages/trigger";
import { ASSUMED_PRICES } from "../../domain/sessions/spend";
import type { InboxItem } from "../../domain/tickets/inbox";
import type { Need, NeedChoice } from "../../domain/tickets/need";
import type { TicketStatus } from "../../domain/tickets/status";
import type { Ticket, TicketClosure } from "../../domain/tickets/ticket";
import type { Finding } from "../../domain/watchdog/finding";
import { type AlertWording, createAlertWording } from "./alerts";
import { createEvidenceWording, type EvidenceWording } from "./evidence";
import { createPageWording, type PageWording } from "./pages";
import { createResultWording, type ResultWording } from "./result";
import type { Translate } from "./translate";

export { classifyModelProblem } from "../../domain/model-problem";
export { isReviewer } from "../../domain/review/review";
export { listUsableAgents, OWN_WORKER } from "../../domain/tickets/agent-choice";
export { formatByteSize, formatCost, formatPlace } from "../../lib/format";
export { createRuleWording } from "./landing-rules";
export { describeMeasuredTime, listMergedFigures } from "./overview";
export { PICTURE_KINDS, type PictureKind } from "./pages";
export { describeMarkedArea } from "./picture-comment";
export { markdownToPlainText } from "./plain-text";
export { describeRepositoryWork } from "./repository-status";
export type { Translate };

/** As an item of the inbox, a need lists all the `needs` that its answer settles. */
type WordedNeed = Need & Partial<Pick<InboxItem, "needs">>;

export interface Wording extends AlertWording, EvidenceWording, PageWording, ResultWording {
  status: (ticket: Pick<Ticket, "status"> & Partial<Pick<Ticket, "closure" | "stopping" | "reason">>) => string;
  undoableAction: (action: UndoableAction) => string;
  changedSetting: (setting: ChangedSetting) => string;
  channel: (name: RemoteChannel) => string;
  finding: (kind: Finding["kind"]) => string;
  question: (need: WordedNeed & { found?: Finding }) => string;
  choice: (need: WordedNeed, choice: { id: NeedChoice; label: string }) => string;
  unseenPictures: (names: string[], model: string) => string;
}

/** Names the runtime's states and questions in the language of `t`, for the extension, the board and the CLI. */
export function createWording(t: Translate): Wording {
  const statuses: Record<TicketStatus | TicketClosure["how"], string> = {
    queued: t("queued"),
    running: t("running"),
    waiting: t("waiting"),
    done: t("done"),
    failed: t("failed"),
    stopped: t("stopped"),
    closed: t("closed"),
    merged: t("merged"),
    squashed: t("squashed"),
    applied: t("applied"),
    discarded: t("discarded"),
  };
  const findings: Record<Finding["kind"], string> = {
    silent: t("The Worker has done nothing for a long time."),
    loop: t("The Worker keeps repeating the same steps."),
    stuck: t("The Worker is making no progress."),
    drift: t("The Worker is working outside the ticket's scope."),
    queue: t("Messages are piling up without being routed."),
    channel: t("A channel has been disconnected for a long time."),
    outbox: t("Replies cannot be sent."),
    provider: t("The model's provider keeps failing."),
    disk: t("The disk is nearly full."),
    spend: t("Today's spend is unusually high."),
    self: t("The Watchdog cannot reach its model."),
  };
  const brands = { github: "GitHub", gitlab: "GitLab", slack: "Slack" };
  const channels = { ...brands, feishu: t("Feishu"), email: t("Email"), schedule: t("Schedule") };
  const evidence = createEvidenceWording(t);
  return {
    ...evidence,
    ...createAlertWording(t),
    ...createPageWording(t),
    ...createResultWording(t),
    finding: (kind) => findings[kind],
    unseenPictures: (names, model) =>
      t(
        "The Worker will not see {0}, because {1} is not known to take pictures. Say in words what matters, or use a model that takes them. If this one does, list it in superagent.model.seesPictures.",
        names.join(", "),
        model,
      ),
    status: ({ status, closure, stopping, reason }) =>
      stopping ? t("stopping") : statuses[closure?.how ?? (status === "running" && reason ? "waiting" : status)],
    undoableAction: ({ action, title }) =>
      ({
        landing: "branch" in action && action.branch ? t('Merged "{0}"', title) : t('Applied "{0}"', title),
        rollback: t('Merging "{0}" failed, and edits made to its files meanwhile were set aside', title),
        discard: t('Discarded "{0}"', title),
        goBack: t('Went back to an earlier result of "{0}"', title),
        forget: t('Forgot the note "{0}"', title),
      })[action.kind],
    changedSetting: ({ key, value }) =>
      value === undefined ? t("{0} is removed", key) : `${key} = ${JSON.stringify(value)}`,
    channel: (name) => channels[name],
    question({
      permission,
      kind,
      ticket,
      limit,
      estimated,
      machine,
      text,
      sender,
      found,
      turnedAway,
      needs = [],
    }): string {
      if (found) return `${findings[found.kind]} ${t("The Watchdog warned it and restarted it, and neither helped.")}`;
      if (sender) {
        const question =
          sender.standing === "unverified"
            ? t("This mail says that it is from {0}, but that could be forged. Act on it?", sender.id)
            : t("{0} is not allowed to ask for work. Act on this message?", sender.id);
        return turnedAway
          ? `${question} ${t("Too many unknown senders are waiting for your decision, so later messages were ignored ({0} so far). You can find them under Evaluations.", turnedAway)}`
          : question;
      }
      if (permission?.kind === "setUp") return evidence.setUpFault(permission.fault);
      if (permission?.kind === "hosts")
        return t("Let this repository's Workers reach {0}?", permission.hosts.join(", "));
      if (permission?.kind === "command" && permission.agent && needs.length > 1)
        return `${t("Let the agent {0} do these {1} tickets with no sandbox? It runs any command as you, without asking.", permission.agent, needs.length)} ${permission.why}`;
      if (permission?.kind === "command" && permission.agent)
        return `${t("Let the agent {0} do this whole ticket with no sandbox? It runs any command as you, without asking.", permission.agent)} ${permission.why}`;
      if (permission?.kind === "command") return `${t("Run this command without a sandbox?")} ${permission.why}`;
      if (kind !== "budget" || limit === undefined) return text;
      const dayQuestion = machine
        ? t(
            "Today's budget of {0} for all repositories on this machine is used up, so work waits until midnight. Allow the same amount again?",
            limit,
          )
        : t("Today's budget of {0} is used up, so work waits until midnight. Allow the same amount again?", limit);
      const question = ticket
        ? t("This ticket has used up its budget of {0}. Allow the same amount again?", limit)
        : dayQuestion;
      if (!estimated) return question;
      return `${question} ${t("The cost is an estimate, because the model's price or usage is unknown. With no price in superagent.model.prices, an unknown model counts as ${0} for a million input tokens and ${1} for output.", ASSUMED_PRICES.input, ASSUMED_PRICES.output)}`;
    },
    choice({ permission, sender, note, needs = [] }, { id, label }): string {
      if (note) return id === "allow" ? t("Remember") : t("Discard");
      if (permission?.kind === "setUp") {
        if (id === "deny") return t("Go On Without");
        return permission.fault.hosts.length > 0 ? t("Allow") : t("Try Again");
      }
      const isForAgent = permission?.kind === "command" && permission.agent;
      const allowAll = needs.length > 1 ? t("Allow All for These Tickets") : t("Allow All for This Ticket");
      const command = isForAgent ? allowAll : t("Run Once");
      const allow = { hosts: t("Allow"), command, plan: t("Approve Plan"), budget: t("Go On") };
      return {
        allow: sender ? t("Allow Once") : allow[permission?.kind ?? "budget"],
        // The runtime's English label ends with the command prefix, in quotes.
        prefix: t("Always Allow {0}", label.slice(label.indexOf('"'))),
        ticket: t("Allow All for This Ticket"),
        always: sender ? t("Always Allow") : t("Always Allow All"),
        retry: t("Try Again"),
        me: t("This Is Me"),
        deny: t("Deny"),
      }[id];
    },
  };
}
