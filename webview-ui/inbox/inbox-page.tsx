import { type ReactNode, useContext, useEffect, useReducer, useState } from "react";
import { Button, Icon } from "../components/controls";
import { describeHeldUp, getNeedTitle, hasFilesToReview } from "../components/need-details";
import { NavigateContext } from "../components/ticket-link";
import { MergeQueue } from "../home/merge-queue";
import { t, words } from "../l10n";
import { askEditor, describeError } from "../transport/editor";
import { type InboxRow, useInbox } from "../transport/queries";
import { useCheckoutState } from "../transport/saved-state";
import type { ItemAction } from "./actions";
import { ItemPage } from "./item-page";
import { KeyButton } from "./keys";
import { createInboxState, isOpen, reduceInbox } from "./state";

/** Further items are loaded as these are settled. */
const MAX_ITEMS = 200;

interface InboxPageProps {
  /** The item that was last asked for, if one was. */
  item?: string;
  /** When the inbox was last asked for. */
  openedAt: number;
}

/** The person's latest action, or the latest one that failed. */
interface Receipt {
  row: InboxRow;
  text: string;
  hasFailed?: boolean;
  undo?: () => Promise<unknown>;
}

/** Goes through all that needs the person, one item at a time. */
export function InboxPage(props: InboxPageProps): ReactNode {
  const rows = useInbox(MAX_ITEMS);
  useEffect(() => {
    void askEditor({ kind: "inboxShown", isShown: true });
    return () => void askEditor({ kind: "inboxShown", isShown: false });
  }, []);
  return rows && <LoadedInbox rows={rows} {...props} />;
}

function LoadedInbox({ rows, item, openedAt }: InboxPageProps & { rows: InboxRow[] }): ReactNode {
  const navigate = useContext(NavigateContext);
  // VS Code discards the page while another view covers it, as when the person reads a diff beside the Explorer.
  const [saved, save] = useCheckoutState<{ current?: string; openedAt?: number }>("inbox", {});
  const requested = saved.openedAt === openedAt ? undefined : item;
  const [{ entries, current }, dispatch] = useReducer(reduceInbox, undefined, () =>
    createInboxState(rows, requested ?? saved.current),
  );
  const [receipt, setReceipt] = useState<Receipt>();
  const [pendingUndos, setPendingUndos] = useState(0);
  useEffect(() => {
    // Until an undo ends, the rows can still list its item from before the action, which would turn its keys on.
    if (pendingUndos === 0) dispatch({ type: "loaded", rows });
  }, [rows, pendingUndos]);
  useEffect(() => {
    if (requested) dispatch({ type: "shown", id: requested });
    save({ current, openedAt });
  }, [requested, current, openedAt, save]);

  const index = entries.findIndex(({ row }) => row.id === current);
  const entry = entries[index];
  const position = entry && t("{0} of {1}", index + 1, entries.length);
  const leftForLater = entries.filter(isOpen).length;

  const reportFailure = (row: InboxRow) => (error: unknown) => {
    dispatch({ type: "failed", id: row.id, problem: describeError(error) });
    setReceipt({ row, text: `${getNeedTitle(row)}: ${describeError(error)}`, hasFailed: true });
  };
  const perform = (row: InboxRow, { run, receipt: text = "", undo, outcome }: ItemAction): void => {
    const running = run();
    running.catch(reportFailure(row));
    if (outcome === "stays") return;
    dispatch({ type: outcome ?? "settled", id: row.id });
    setReceipt({ row, text, undo: undo && (() => running.then(undo)) });
  };
  const undo = ({ row, undo }: Receipt): void => {
    if (!undo) return;
    setReceipt(undefined);
    setPendingUndos((count) => count + 1);
    dispatch({ type: "undoing", row });
    void undo()
      .catch(reportFailure(row))
      .then(() => setPendingUndos((count) => count - 1));
  };
  const leave = (): void => {
    save({});
    navigate({});
  };

  const status = (
    <div className="inbox-status">
      <div role="status">
        {receipt && !(receipt.hasFailed && receipt.row.id === current) && (
          <div className="line">
            <span className={receipt.hasFailed ? "problem clamp three" : "meta subject"} title={receipt.text}>
              {receipt.text}
            </span>
            {receipt.undo && (
              <KeyButton shortcut="u" look="quiet" onPress={() => undo(receipt)}>
                {t("Undo")}
              </KeyButton>
            )}
            {receipt.hasFailed && (
              <KeyButton shortcut="b" look="quiet" onPress={() => dispatch({ type: "shown", id: receipt.row.id })}>
                {t("Back to It")}
              </KeyButton>
            )}
          </div>
        )}
      </div>
      <MergeQueue />
    </div>
  );
  return (
    <>
      <nav className="inset summary inbox-nav">
        <Button look="quiet" icon="arrow-left" onClick={leave}>
          {t("Board")}
        </Button>
        <div className="summary">
          <span className="position">{position}</span>
          <KeyButton
            shortcut="p"
            look="quiet"
            icon="arrow-up"
            label={t("Previous")}
            onPress={() => dispatch({ type: "stepped", by: -1 })}
          />
          <KeyButton
            shortcut="n"
            look="quiet"
            icon="arrow-down"
            label={t("Next")}
            onPress={() => dispatch({ type: "stepped", by: 1 })}
          />
        </div>
      </nav>
      <p className="announcement" aria-live="polite" aria-atomic>
        {entry ? [position, ...describeItem(entry.row)].join(". ") : t("Nothing else needs you.")}
      </p>
      {entry ? (
        <ItemPage
          key={current}
          entry={entry}
          perform={(action) => perform(entry.row, action)}
          onAcknowledge={() => dispatch({ type: "acknowledged", id: entry.row.id })}
        >
          {status}
        </ItemPage>
      ) : (
        <>
          <div className="scroll empty inbox-end">
            <Icon name="inbox" />
            <h1>{t("Nothing else needs you.")}</h1>
            {leftForLater > 0 && <p>{t("Left for later: {0}", leftForLater)}</p>}
          </div>
          {status}
        </>
      )}
    </>
  );
}

/** Returns what a screen reader says of an item when it appears. */
function describeItem(row: InboxRow): string[] {
  const { evidence, review, changedFiles = 0 } = row;
  const facts =
    evidence && hasFilesToReview(row)
      ? [words.label(evidence), ...words.warnings(evidence), words.verdict(review), words.fileCount(changedFiles)]
      : [words.question(row), row.command];
  return [getNeedTitle(row), ...facts, describeHeldUp(row)].filter((fact) => fact !== undefined);
}
