import { createContext, type ReactNode, useContext } from "react";
import type { MethodOutput, UnroutedMessage } from "../../src/api/board";
import { Button } from "../components/controls";
import { t } from "../l10n";
import { callApi } from "../transport/editor";
import { ignoreChanges, isStoreChange, useQuery } from "../transport/queries";

type RoutingBlocker = UnroutedMessage["waitsFor"];

const RoutingStatusContext = createContext<{ waitsFor?: RoutingBlocker; unrouted: UnroutedMessage[] }>({
  unrouted: [],
});

/** Lets the parts inside it say why a stored message goes no further. */
export function RoutingProvider({
  status,
  children,
}: {
  status: MethodOutput<"status">;
  children: ReactNode;
}): ReactNode {
  const { paused, holdUp } = status;
  const waitsFor = paused ? "pause" : holdUp ? (holdUp.kind === "budget" ? "budget" : "model") : undefined;
  const unrouted = useQuery("unrouted", {}, waitsFor ? isStoreChange : ignoreChanges).value ?? [];
  return (
    <RoutingStatusContext value={{ waitsFor, unrouted: waitsFor ? unrouted : [] }}>{children}</RoutingStatusContext>
  );
}

export function useUnrouted(ticket: string | undefined): UnroutedMessage[] {
  return useContext(RoutingStatusContext).unrouted.filter((message) => message.ticket === ticket);
}

/** Says what a stored message waits for, and lets a person take it back. */
export function StoredMessageStatus({ trigger }: { trigger: string }): ReactNode {
  const { waitsFor } = useContext(RoutingStatusContext);
  const texts: Record<RoutingBlocker, string> = {
    pause: t("Stored. It waits until routing is resumed."),
    budget: t("Stored. It waits because today's budget is used up."),
    model: t("Stored. It waits for a model."),
  };
  return (
    <>
      {waitsFor ? texts[waitsFor] : t("Stored. Routing…")}{" "}
      <Button look="link" onClick={() => callApi("withdraw", { trigger })}>
        {t("Withdraw")}
      </Button>
    </>
  );
}

export function UnroutedMessages({ ticket }: { ticket: string }): ReactNode {
  const messages = useUnrouted(ticket);
  return (
    messages.length > 0 && (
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
    )
  );
}
