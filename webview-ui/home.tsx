import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { Output } from "../src/api/board";
import type { useAbsence } from "./absence";
import { Channels } from "./channels";
import { Composer } from "./composer";
import { Button, Icon } from "./controls";
import { call } from "./editor";
import { Decision, Evaluations, type ListProps, Tickets, Triggers } from "./lists";
import { useConflicts, useKept, useQuery } from "./live";
import { Memory } from "./memory";
import type { Open } from "./navigation";
import { NeedsYou } from "./needs-you";
import { Prose } from "./prose";
import { Team } from "./team";
import { Stored } from "./unrouted";
import { Undo } from "./undo";
import { Watchdog } from "./watchdog";
import { locale, t } from "./words";

type Tab = "tickets" | "triggers" | "evaluations" | "memory" | "watchdog";
/** In a narrow sidebar, a tab with an icon shows only that. */
const TABS: Record<Tab, { List: (props: ListProps) => ReactNode; name: string; icon?: string }> = {
  tickets: { List: Tickets, name: t("Tickets") },
  triggers: { List: Triggers, name: t("Triggers") },
  evaluations: { List: Evaluations, name: t("Evaluations") },
  memory: { List: Memory, name: t("Memory"), icon: "bookmark" },
  watchdog: { List: Watchdog, name: t("Watchdog"), icon: "eye" },
};
const TAB_NAMES = Object.keys(TABS) as Tab[];
const COUNTS = [
  ["arrived", t("arrived")],
  ["evaluated", t("evaluated")],
  ["accepted", t("accepted")],
] as const;

interface HomeProps {
  status: Output<"status">;
  absence: ReturnType<typeof useAbsence>;
  picker: ReactNode;
  open: Open;
}

export function Home({ status, absence, picker, open }: HomeProps): ReactNode {
  const [tab, setTab] = useKept<Tab>("tab", "tickets");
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
        {sent && <Receipt key={sent} trigger={sent} open={open} />}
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
            onClick={() => call("pause", { paused: !paused })}
          >
            {paused ? t("Resume") : t("Pause")}
          </Button>
        </div>
        <Team team={status.team} />
        <Channels channels={status.channels} />
        <Undo />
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
function Receipt({ trigger, open }: { trigger: string; open: Open }): ReactNode {
  const outcome = useQuery("outcome", { trigger }).value;
  if (!outcome) return null;
  const { evaluations, replies } = outcome;
  const answer = replies.find(({ ticket }) => ticket === null);
  return (
    <div className="receipt meta" role="status">
      {outcome.trigger.status === "stored" && <Stored trigger={trigger} />}
      {outcome.trigger.status === "held" && t("Held: the Router could not decide where it belongs.")}
      {evaluations.map((evaluation) => (
        <div key={evaluation.id}>
          <Decision evaluation={evaluation} open={open}>
            {evaluation.action === "ignore" && answer && <Prose text={answer.text} />}
          </Decision>
        </div>
      ))}
    </div>
  );
}
