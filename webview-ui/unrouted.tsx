import { createContext, type ReactNode, useContext } from "react";
import type { Output, Unrouted } from "../src/api/board";
import { Button } from "./controls";
import { call } from "./editor";
import { inStore, never, useQuery } from "./live";
import { t } from "./words";

type Wait = Unrouted["waitsFor"];

const Routing = createContext<{ waitsFor?: Wait; unrouted: Unrouted[] }>({ unrouted: [] });

/** Lets the parts inside it say why a stored message goes no further. */
export function RoutingProvider({ status, children }: { status: Output<"status">; children: ReactNode }): ReactNode {
  const { paused, holdUp } = status;
  const waitsFor = paused ? "pause" : holdUp ? (holdUp.kind === "budget" ? "budget" : "model") : undefined;
  const unrouted = useQuery("unrouted", {}, waitsFor ? inStore : never).value ?? [];
  return <Routing value={{ waitsFor, unrouted: waitsFor ? unrouted : [] }}>{children}</Routing>;
}

export function useUnrouted(ticket: string | undefined): Unrouted[] {
  return useContext(Routing).unrouted.filter((message) => message.ticket === ticket);
}

/** Says what a stored message waits for, and lets a person take it back. */
export function Stored({ trigger }: { trigger: string }): ReactNode {
  const { waitsFor } = useContext(Routing);
  const texts: Record<Wait, string> = {
    pause: t("Stored. It waits until routing is resumed."),
    budget: t("Stored. It waits for a budget."),
    model: t("Stored. It waits for a model."),
  };
  return (
    <>
      {waitsFor ? texts[waitsFor] : t("Stored. Routing…")}{" "}
      <Button look="link" onClick={() => call("withdraw", { trigger })}>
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
              <Stored trigger={trigger} />
            </div>
          </div>
        ))}
        {messages[0]?.waitsFor === "pause" && (
          <div className="actions">
            <Button onClick={() => call("pause", { paused: false })}>{t("Resume Routing")}</Button>
          </div>
        )}
      </div>
    )
  );
}
