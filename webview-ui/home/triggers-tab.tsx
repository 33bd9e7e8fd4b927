import type { ReactNode } from "react";
import type { MethodOutput, Trigger } from "../../src/api/board";
import { IconButton, IconRow, Meta } from "../components/controls";
import { StoredMessageStatus } from "../composer/unrouted";
import { formatTicketId, formatWhen } from "../format";
import { t } from "../l10n";
import { runCommand } from "../transport/editor";
import { useList } from "../transport/queries";
import { EvaluationSummary } from "./evaluations-tab";
import { PagedRows } from "./paged-rows";

const STATUS_ICONS = { stored: "inbox", held: "question", evaluated: "check" };
const STATUS_NAMES = { stored: t("stored"), held: t("held"), evaluated: t("evaluated") };

export function TriggersTab(): ReactNode {
  const { rows, showOlder } = useList("triggers");
  const toNumber = ({ id }: Trigger): number => Number(id.slice(1));
  const triggers = rows?.toSorted((a, b) => toNumber(b) - toNumber(a));
  const emptyText = t("Nothing has arrived yet. Every message is stored here before anything is decided.");
  return (
    <PagedRows showOlder={showOlder} emptyText={emptyText}>
      {triggers?.map((trigger) => (
        <TriggerItem key={trigger.id} trigger={trigger} />
      ))}
    </PagedRows>
  );
}

function TriggerItem({ trigger }: { trigger: MethodOutput<"triggers">["rows"][number] }): ReactNode {
  const { id, text, status, channel, from, at, thread, handedBack, handedOver, decisions = [] } = trigger;
  const erase = <IconButton icon="trash" label={t("Erase Thread")} onClick={() => runCommand("eraseThread", thread)} />;
  return (
    <IconRow icon={STATUS_ICONS[status]} status={status} hoverAction={erase}>
      <span className="clamp three">{text}</span>
      <Meta>
        {STATUS_NAMES[status]} · <code>{id}</code> · {from.includes(":") ? from : channel} · {formatWhen(at)}
      </Meta>
      {status === "stored" && (
        <div className="meta">
          <StoredMessageStatus trigger={id} />
        </div>
      )}
      <Meta>{status === "held" && t('Decide where this message goes, under "Needs you".')}</Meta>
      {decisions.map((evaluation) => (
        <div key={evaluation.id} className="meta">
          <EvaluationSummary evaluation={evaluation} />
        </div>
      ))}
      <Meta>{handedBack && t("The Worker handed this message back: {0}", handedBack.reason)}</Meta>
      <Meta>{handedOver && t("Handed over by ticket {0}", formatTicketId(handedOver))}</Meta>
    </IconRow>
  );
}
