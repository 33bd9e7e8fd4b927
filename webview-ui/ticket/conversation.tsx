import type { ReactNode } from "react";
import type { Reply } from "../../src/api/board";
import { EvidenceLabel } from "../components/evidence";
import { SafeMarkdown } from "../components/markdown";
import { formatWhen } from "../format";
import { t } from "../l10n";
import { useQuery } from "../transport/queries";

const KIND_NAMES: Record<Reply["kind"], string> = {
  ack: t("Received"),
  progress: t("Progress"),
  question: t("Question"),
  result: t("Result"),
  notice: t("Notice"),
};

export function ConversationView({ ticket }: { ticket: string }): ReactNode {
  const { triggers = [], replies = [] } = useQuery("conversation", { ticket }).value ?? {};
  return (
    <ol className="conversation">
      {[...triggers, ...replies]
        .sort((a, b) => a.at - b.at)
        .map((item) => (
          <li key={item.id} className={"kind" in item ? `${item.kind} ${item.evidence?.label ?? ""}` : "person"}>
            <span className="meta">
              {"kind" in item ? KIND_NAMES[item.kind] : item.from === "user" ? t("You") : item.from} ·{" "}
              {formatWhen(item.at)}
              {"kind" in item && item.withheld && ` · ${t("Not sent: {0}", item.withheld)}`}
              {"kind" in item && item.evidence && (
                <>
                  {" · "}
                  <EvidenceLabel evidence={item.evidence} />
                </>
              )}
            </span>
            {"kind" in item ? (
              <SafeMarkdown text={[item.text, item.details].filter(Boolean).join("\n\n")} />
            ) : (
              <p className="verbatim" tabIndex={0}>
                {[item.text, ...(item.attachments ?? []).map(({ name }) => `+ ${name}`)].join("\n")}
              </p>
            )}
          </li>
        ))}
    </ol>
  );
}
