import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { MethodOutput, TicketConflict } from "../../src/api/board";
import { Button, Icon } from "../components/controls";
import { LandingDigest } from "../components/landing-rules";
import { UndoBar } from "../components/undo";
import { Composer } from "../composer/composer";
import { StoredMessageStatus } from "../composer/unrouted";
import { MemoryTab } from "../knowledge/memory";
import { WatchdogTab } from "../knowledge/watchdog";
import { locale, t } from "../l10n";
import { callApi } from "../transport/editor";
import { useConflicts, useQuery } from "../transport/queries";
import { useSavedState } from "../transport/saved-state";
import type { Absence } from "./absence";
import { ChannelStatusList } from "./channels";
import { EvaluationsTab, EvaluationSummary } from "./evaluations-tab";
import { MergeQueue } from "./merge-queue";
import { NeedsYou } from "./needs-you";
import { OtherRepositories } from "./other-repositories";
import { HubStatusPanel } from "./team";
import { TicketsTab } from "./tickets-tab";
import { TriggersTab } from "./triggers-tab";

type HomeTab = "tickets" | "triggers" | "evaluations" | "memory" | "watchdog";
/** In a narrow sidebar, a tab that has an icon shows the icon instead of its name. */
const TABS: Record<
  HomeTab,
  { Panel: (props: { conflicts: TicketConflict[] }) => ReactNode; name: string; icon?: string }
> = {
  tickets: { Panel: TicketsTab, name: t("Tickets") },
  triggers: { Panel: TriggersTab, name: t("Triggers") },
  evaluations: { Panel: EvaluationsTab, name: t("Evaluations") },
  memory: { Panel: MemoryTab, name: t("Memory"), icon: "bookmark" },
  watchdog: { Panel: WatchdogTab, name: t("Watchdog"), icon: "eye" },
};
const TAB_IDS = Object.keys(TABS) as HomeTab[];
const COUNT_NAMES = { arrived: t("arrived"), evaluated: t("evaluated"), accepted: t("accepted") };

interface HomePageProps {
  status: MethodOutput<"status">;
  absence: Absence;
  picker: ReactNode;
}

export function HomePage({ status, absence, picker }: HomePageProps): ReactNode {
  const [tab, setTab] = useSavedState<HomeTab>("tab", "tickets");
  const [sent, setSent] = useState<string>();
  const conflicts = useConflicts();
  const { paused } = status;
  const { Panel, name: tabName } = TABS[tab];

  const onKeyDown = ({ key, currentTarget }: KeyboardEvent): void => {
    const step = { ArrowRight: 1, ArrowLeft: TAB_IDS.length - 1 }[key];
    if (step === undefined) return;
    const index = (TAB_IDS.indexOf(tab) + step) % TAB_IDS.length;
    setTab(TAB_IDS[index] ?? tab);
    (currentTarget.children[index] as HTMLElement).focus();
  };

  return (
    <>
      <header className="inset stack">
        {picker}
        <Composer label={t("New request")} placeholder={t("What should be done?")} onSent={({ id }) => setSent(id)} />
        {sent && <SendReceipt key={sent} trigger={sent} />}
      </header>
      <div className="scroll">
        <NeedsYou total={status.needs} conflicts={conflicts} absence={absence} />
        <MergeQueue />
        <LandingDigest />
        <OtherRepositories />
        <div className="inset summary">
          <dl className="counts">
            {(["arrived", "evaluated", "accepted"] as const).map((key) => (
              <div key={key}>
                <dt>{COUNT_NAMES[key]}</dt>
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
          {TAB_IDS.map((id) => (
            <button
              key={id}
              type="button"
              role="tab"
              title={TABS[id].name}
              aria-selected={id === tab}
              tabIndex={id === tab ? 0 : -1}
              onClick={() => setTab(id)}
            >
              {TABS[id].icon && <Icon name={TABS[id].icon} />}
              <span className="name">{TABS[id].name}</span>
              {id === "watchdog" && status.watchdog > 0 && <span className="badge">{status.watchdog}</span>}
            </button>
          ))}
        </div>
        <div role="tabpanel" aria-label={tabName}>
          <Panel conflicts={conflicts} />
        </div>
      </div>
    </>
  );
}

/** Shows what became of the message that was just sent, so that a message that starts no ticket does not seem lost. */
function SendReceipt({ trigger }: { trigger: string }): ReactNode {
  const outcome = useQuery("outcome", { trigger }).value;
  if (!outcome) return null;
  const { evaluations, replies } = outcome;
  const answer = replies.find(({ ticket }) => ticket === null);
  return (
    <div className="receipt meta" role="status">
      {outcome.trigger.status === "stored" && <StoredMessageStatus trigger={trigger} />}
      {outcome.trigger.status === "held" && t("Held for you: the Router could not choose a ticket for it.")}
      {evaluations.map((evaluation) => (
        <div key={evaluation.id}>
          <EvaluationSummary evaluation={evaluation} answer={answer?.text} />
        </div>
      ))}
    </div>
  );
}
