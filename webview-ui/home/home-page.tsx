import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { MethodOutput } from "../../src/api/board";
import { Button, Icon } from "../components/controls";
import { SafeMarkdown } from "../components/markdown";
import { UndoBar } from "../components/undo";
import { Composer } from "../composer/composer";
import { StoredMessageStatus } from "../composer/unrouted";
import { MemoryTab } from "../knowledge/memory";
import { WatchdogTab } from "../knowledge/watchdog";
import { locale, t } from "../l10n";
import type { OpenTicket } from "../navigation";
import { callApi } from "../transport/editor";
import { useConflicts, useQuery, useSavedState } from "../transport/queries";
import type { useAbsence } from "./absence";
import { ChannelStatusList } from "./channels";
import { EvaluationsTab, EvaluationSummary, type TabProps, TicketsTab, TriggersTab } from "./lists";
import { NeedsYou } from "./needs-you";
import { HubStatusPanel } from "./team";

type HomeTab = "tickets" | "triggers" | "evaluations" | "memory" | "watchdog";
/** In a narrow sidebar, a tab with an icon shows only that. */
const TABS: Record<HomeTab, { List: (props: TabProps) => ReactNode; name: string; icon?: string }> = {
  tickets: { List: TicketsTab, name: t("Tickets") },
  triggers: { List: TriggersTab, name: t("Triggers") },
  evaluations: { List: EvaluationsTab, name: t("Evaluations") },
  memory: { List: MemoryTab, name: t("Memory"), icon: "bookmark" },
  watchdog: { List: WatchdogTab, name: t("Watchdog"), icon: "eye" },
};
const TAB_NAMES = Object.keys(TABS) as HomeTab[];
const COUNTS = [
  ["arrived", t("arrived")],
  ["evaluated", t("evaluated")],
  ["accepted", t("accepted")],
] as const;

interface HomePageProps {
  status: MethodOutput<"status">;
  absence: ReturnType<typeof useAbsence>;
  picker: ReactNode;
  open: OpenTicket;
}

export function HomePage({ status, absence, picker, open }: HomePageProps): ReactNode {
  const [tab, setTab] = useSavedState<HomeTab>("tab", "tickets");
  const [sent, setSent] = useState<string>();
  const conflicts = useConflicts();
  const { paused } = status;
  const { List, name: tabName } = TABS[tab];

  const onKeyDown = ({ key, currentTarget }: KeyboardEvent): void => {
    const step = { ArrowRight: 1, ArrowLeft: TAB_NAMES.length - 1 }[key];
    if (step === undefined) return;
    const index = (TAB_NAMES.indexOf(tab) + step) % TAB_NAMES.length;
    setTab(TAB_NAMES[index] ?? tab);
    (currentTarget.children[index] as HTMLElement).focus();
  };

  return (
    <>
      <header className="inset stack">
        {picker}
        <Composer label={t("New request")} placeholder={t("What should be done?")} onSent={({ id }) => setSent(id)} />
        {sent && <SendReceipt key={sent} trigger={sent} open={open} />}
      </header>
      <div className="scroll">
        <NeedsYou total={status.needs} conflicts={conflicts} absence={absence} open={open} />
        <div className="inset summary">
          <dl className="counts">
            {COUNTS.map(([key, name]) => (
              <div key={key}>
                <dt>{name}</dt>
                <dd>{status[key].toLocaleString(locale)}</dd>
              </div>
            ))}
          </dl>
          <Button
            look={paused ? "primary" : "quiet"}
            icon={paused ? "play" : "debug-pause"}
            label={paused ? t("Resume Routing") : t("Pause Routing")}
            onClick={() => callApi("pause", { paused: !paused })}
          >
            {paused ? t("Resume") : t("Pause")}
          </Button>
        </div>
        <HubStatusPanel team={status.team} />
        <ChannelStatusList channels={status.channels} />
        <UndoBar />
        <div className="tabs" role="tablist" onKeyDown={onKeyDown}>
          {TAB_NAMES.map((name) => (
            <button
              key={name}
              type="button"
              role="tab"
              title={TABS[name].name}
              aria-selected={name === tab}
              tabIndex={name === tab ? 0 : -1}
              onClick={() => setTab(name)}
            >
              {TABS[name].icon && <Icon name={TABS[name].icon} />}
              <span className="name">{TABS[name].name}</span>
              {name === "watchdog" && status.watchdog > 0 && <span className="badge">{status.watchdog}</span>}
            </button>
          ))}
        </div>
        <div role="tabpanel" aria-label={tabName}>
          <List conflicts={conflicts} open={open} />
        </div>
      </div>
    </>
  );
}

/** What became of the message that was just sent, so that one which makes no ticket does not seem lost. */
function SendReceipt({ trigger, open }: { trigger: string; open: OpenTicket }): ReactNode {
  const outcome = useQuery("outcome", { trigger }).value;
  if (!outcome) return null;
  const { evaluations, replies } = outcome;
  const answer = replies.find(({ ticket }) => ticket === null);
  return (
    <div className="receipt meta" role="status">
      {outcome.trigger.status === "stored" && <StoredMessageStatus trigger={trigger} />}
      {outcome.trigger.status === "held" &&
        t("Held for you: the Router could not decide which ticket this message belongs to.")}
      {evaluations.map((evaluation) => (
        <div key={evaluation.id}>
          <EvaluationSummary evaluation={evaluation} open={open}>
            {evaluation.action === "ignore" && answer && <SafeMarkdown text={answer.text} />}
          </EvaluationSummary>
        </div>
      ))}
    </div>
  );
}
