import { createContext, type ReactNode, useContext } from "react";
import type { MethodOutput, UnroutedMessage } from "../../src/api/board";
import { Button, LinkButton } from "../components/controls";
import { t } from "../l10n";
import { callApi } from "../transport/editor";
import { ignoreChanges, isStoreChange, useQuery } from "../transport/queries";

interface RoutingStatus {
  waitsFor?: UnroutedMessage["waitsFor"];
  unrouted: UnroutedMessage[];
}

const RoutingStatusContext = createContext<RoutingStatus>({ unrouted: [] });

/** Tells the components inside it which stored messages are not being routed, and why. */
export function RoutingProvider(props: { status: MethodOutput<"status">; children: ReactNode }): ReactNode {
  const { paused, holdUp } = props.status;
  const holdUpCause = holdUp?.kind === "budget" ? "budget" : "model";
  const waitsFor = paused ? "pause" : holdUp ? holdUpCause : undefined;
  const unrouted = useQuery("unrouted", {}, { isRelevant: waitsFor ? isStoreChange : ignoreChanges }).value ?? [];
  const status: RoutingStatus = { waitsFor, unrouted: waitsFor ? unrouted : [] };
  return <RoutingStatusContext value={status}>{props.children}</RoutingStatusContext>;
}

export function useUnrouted(ticket: string | undefined): UnroutedMessage[] {
  return useContext(RoutingStatusContext).unrouted.filter((message) => message.ticket === ticket);
}

/** Says what a stored message waits for, and lets a person take it back. */
export function StoredMessageStatus({ trigger }: { trigger: string }): ReactNode {
  const { waitsFor } = useContext(RoutingStatusContext);
  const texts = {
    pause: t("Stored. It waits until routing is resumed."),
    budget: t("Stored. It waits because today's budget is used up."),
    model: t("Stored. It waits for a model."),
  };
  return (
    <>
      {waitsFor ? texts[waitsFor] : t("Stored. Routing…")}{" "}
      <LinkButton onClick={() => callApi("withdraw", { trigger })}>{t("Withdraw")}</LinkButton>
    </>
  );
}

export function UnroutedMessages({ ticket }: { ticket: string }): ReactNode {
  const messages = useUnrouted(ticket);
  if (messages.length === 0) return null;
  return (
    <div className="unrouted" role="status">
      {messages.map(({ trigger, excerpt }) => (
        <div key={trigger}>
          <q className="clamp">{excerpt}</q>
          <div className="meta">
            <StoredMessageStatus trigger={trigger} />
          </div>
        </div>
      ))}
      {messages[0]?.waitsFor === "pause" && (
        <div className="actions">
          <Button onClick={() => callApi("pause", { paused: false })}>{t("Resume Routing")}</Button>
        </div>
      )}
    </div>
  );
}
