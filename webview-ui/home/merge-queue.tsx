import type { ReactNode } from "react";
import type { MethodOutput } from "../../src/api/board";
import { Collapsible, IconButton, IconRow, Meta } from "../components/controls";
import { TicketLink } from "../components/ticket-link";
import { joinFacts } from "../format";
import { t } from "../l10n";
import { callApi } from "../transport/editor";
import { useQuery } from "../transport/queries";

type ShownQueueEntry = MethodOutput<"mergeQueue">["entries"][number];

/** The most pressing state comes first, and gives the whole queue its icon. */
const STATES: Record<ShownQueueEntry["state"], { icon: string; name: string; count: (count: number) => string }> = {
  blocked: { icon: "warning", name: t("blocked"), count: (count) => t("{0} blocked", count) },
  checking: { icon: "loading", name: t("being checked"), count: (count) => t("{0} being checked", count) },
  checked: { icon: "git-merge", name: t("ready to land"), count: (count) => t("{0} ready to land", count) },
  waiting: { icon: "circle-large-outline", name: t("waiting"), count: (count) => t("{0} waiting", count) },
};

/** One line that says what the merge queue is doing, and opens to list its tickets. An empty queue shows nothing. */
export function MergeQueue(): ReactNode {
  const entries = useQuery("mergeQueue", {}).value?.entries ?? [];
  const present = Object.entries(STATES).flatMap(([state, { icon, count }]) => {
    const { length } = entries.filter((entry) => entry.state === state);
    return length > 0 ? { icon, text: count(length) } : [];
  });
  if (!present[0]) return null;
  return (
    <section className="merge-queue" aria-label={t("Merge queue")}>
      <Collapsible
        icon={present[0].icon}
        title={t("Merge queue")}
        subject={present.map(({ text }) => text).join(", ")}
        body={() => (
          <ul>
            {entries.map((entry) => (
              <QueueRow key={entry.ticket} entry={entry} />
            ))}
          </ul>
        )}
      />
    </section>
  );
}

function QueueRow({ entry: { ticket, title, branch, state, blocker } }: { entry: ShownQueueEntry }): ReactNode {
  const takeOut = (): Promise<unknown> => callApi("dequeue", { tickets: [ticket] });
  return (
    <IconRow icon={STATES[state].icon} status={state === "blocked" ? "held" : ""}>
      <div className="title">
        <TicketLink ticket={ticket}>
          <span className="clamp">{title}</span>
        </TicketLink>
        <IconButton icon="close" label={t("Take {0} out of the merge queue", title)} onClick={takeOut} />
      </div>
      <Meta>{joinFacts(STATES[state].name, branch)}</Meta>
      {blocker && <span className="meta verbatim">{blocker.text}</span>}
    </IconRow>
  );
}
