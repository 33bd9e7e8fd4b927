import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { Output } from "../src/api/board";
import { Composer } from "./composer";
import { Button } from "./controls";
import { call } from "./editor";
import { shortId } from "./format";
import { Evaluations, Tickets, Triggers } from "./lists";
import { useKept, useQuery } from "./live";
import { Prose } from "./prose";

const TABS = { Tickets, Triggers, Evaluations };
type Tab = keyof typeof TABS;
const TAB_NAMES = Object.keys(TABS) as Tab[];

export function Home({ status, open }: { status: Output<"status">; open: (ticket: string) => void }): ReactNode {
  const [tab, setTab] = useKept<Tab>("tab", "Tickets");
  const [sent, setSent] = useState<string>();
  const { paused, needs } = status;
  const held = needs.filter(({ kind }) => kind === "routing").length;
  const List = TABS[tab];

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
        <Composer label="New request" placeholder="What should be done?" onSent={({ id }) => setSent(id)} />
        {sent && <Receipt key={sent} trigger={sent} open={open} />}
        <div className="summary">
          <dl className="counts">
            {(["arrived", "evaluated", "accepted"] as const).map((name) => (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{status[name].toLocaleString()}</dd>
              </div>
            ))}
          </dl>
          <Button
            look={paused ? "primary" : "quiet"}
            icon={paused ? "play" : "debug-pause"}
            onClick={() => call("pause", { paused: !paused })}
          >
            {paused ? "Resume" : "Pause"}
          </Button>
        </div>
      </header>
      <div className="tabs" role="tablist" onKeyDown={onKeyDown}>
        {TAB_NAMES.map((name) => (
          <button
            key={name}
            type="button"
            role="tab"
            aria-selected={name === tab}
            tabIndex={name === tab ? 0 : -1}
            onClick={() => setTab(name)}
          >
            {name}
            {name === "Triggers" && held > 0 && (
              <span className="badge" title="Held for you to place">
                {held}
              </span>
            )}
          </button>
        ))}
      </div>
      <div className="scroll" role="tabpanel" aria-label={tab}>
        <List needs={needs} open={open} />
      </div>
    </>
  );
}

/** What became of the message that was just sent, so that one which makes no ticket does not seem lost. */
function Receipt({ trigger, open }: { trigger: string; open: (ticket: string) => void }): ReactNode {
  const outcome = useQuery("outcome", { trigger }).value;
  if (!outcome) return null;
  const { evaluations, replies, paused, need } = outcome;
  const waits = paused ? "It waits until routing is resumed." : need ? `It waits for a ${need.kind}.` : "Routing…";
  const answer = replies.find(({ ticket }) => ticket === null);
  return (
    <div className="receipt meta" role="status">
      {outcome.trigger.status === "stored" && `Stored. ${waits}`}
      {outcome.trigger.status === "held" && "Held: the Router could not decide. Place it under Triggers."}
      {evaluations.map(({ id, action, reason, ticket }) => (
        <div key={id}>
          {action === "ignore" && answer ? (
            <Prose text={answer.text} />
          ) : (
            {
              accept: "Received as ticket",
              attach: "Given to ticket",
              stop: "Stopped ticket",
              ignore: `No work was started: ${reason}`,
            }[action]
          )}{" "}
          {ticket && (
            <Button look="link" onClick={() => open(ticket)}>
              <code>{shortId(ticket)}</code>
            </Button>
          )}
        </div>
      ))}
    </div>
  );
}
