import type { ReactNode } from "react";
import type { Reply, Trigger } from "../../src/api/board";
import { Meta } from "../components/controls";
import { EvidenceLabel } from "../components/evidence";
import { SafeMarkdown } from "../components/markdown";
import { formatPerson, formatWhen, joinFacts } from "../format";
import { t } from "../l10n";
import { useQuery } from "../transport/queries";

const KIND_NAMES = {
  ack: t("Received"),
  progress: t("Progress"),
  question: t("Question"),
  result: t("Result"),
  notice: t("Notice"),
};

export function ConversationView({ ticket }: { ticket: string }): ReactNode {
  const { triggers = [], replies = [] } = useQuery("conversation", { ticket }).value ?? {};
  const items = [...triggers, ...replies].sort((a, b) => a.at - b.at);
  return (
    <ol className="conversation">{items.map((item) => ("kind" in item ? renderReply(item) : renderTrigger(item)))}</ol>
  );
}

function renderTrigger({ id, from, at, text, attachments = [] }: Trigger): ReactNode {
  return (
    <li key={id} className="person">
      <Meta>{joinFacts(formatPerson(from), formatWhen(at))}</Meta>
      <p className="verbatim" tabIndex={0}>
        {[text, ...attachments.map(({ name }) => `+ ${name}`)].join("\n")}
      </p>
    </li>
  );
}

function renderReply({ id, kind, at, withheld, evidence, review, text, details }: Reply): ReactNode {
  return (
    <li key={id} className={`${kind} ${evidence?.label ?? ""}`}>
      <Meta>
        {joinFacts(KIND_NAMES[kind], formatWhen(at), withheld && t("Not sent: {0}", withheld))}
        {evidence && " · "}
        {evidence && <EvidenceLabel evidence={evidence} review={review} />}
      </Meta>
      <SafeMarkdown text={[text, details].filter(Boolean).join("\n\n")} />
    </li>
  );
}
