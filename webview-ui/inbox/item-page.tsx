import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { useAnswers } from "../components/need";
import { getNeedTitle, getReplyLabel, hasFilesToReview } from "../components/need-details";
import { PreviewButton } from "../components/preview-button";
import { Composer } from "../composer/composer";
import { t } from "../l10n";
import { LandingForm } from "../ticket/landing-form";
import { useAttention } from "../transport/attention";
import { askEditor, callApi } from "../transport/editor";
import { useQuery } from "../transport/queries";
import {
  canLand,
  createDiscardAction,
  createLaterAction,
  type ItemAction,
  listSettlingActions,
  needsMoreWork,
} from "./actions";
import { ItemView } from "./item-view";
import { KeyButton, useHasBeenSeen } from "./keys";
import { type Entry, getVersion, isOpen } from "./state";

interface ItemPageProps {
  entry: Entry;
  perform: (action: ItemAction) => void;
  onAcknowledge: () => void;
  /** Goes between the item and its buttons. */
  children: ReactNode;
}

/** One item, with the buttons and keys that act on it. */
export function ItemPage({ entry, perform, onAcknowledge, children }: ItemPageProps): ReactNode {
  const { row, hasChanged = false, problem } = entry;
  const { ticket, evidence, needs } = row;
  const [form, setForm] = useState<"comment" | "merge">();
  const [shownCommit, setShownCommit] = useState<string>();
  const isResult = hasFilesToReview(row);
  const isShown = !isResult || shownCommit === evidence?.commit;
  const canDecide = useHasBeenSeen(isOpen(entry) && isShown && !hasChanged ? getVersion(row) : undefined);
  const answers = useAnswers(row);
  useAttention(ticket);
  const article = useRef<HTMLElement>(null);
  const footer = useRef<HTMLElement>(null);
  useEffect(() => {
    // With the focus on the item, the arrow keys scroll it.
    const takeFocus = (): void => {
      if (document.hasFocus() && document.activeElement === document.body) article.current?.focus();
    };
    takeFocus();
    window.addEventListener("focus", takeFocus);
    return () => window.removeEventListener("focus", takeFocus);
  }, []);

  // The merge queue never takes a result whose checks fail, so Land opens the merge form for it.
  const isFailing = evidence?.label === "failing";
  const offersMergeForm = canLand(row) && problem !== undefined;
  const replyLabel = getReplyLabel(row);
  const title = getNeedTitle(row);
  const startComment = (): void => {
    flushSync(() => setForm("comment"));
    footer.current?.querySelector("textarea")?.focus();
  };
  const closeMergeForm = (): void => {
    setForm(undefined);
    article.current?.focus();
  };
  const onKeyDown = ({ key, nativeEvent }: KeyboardEvent): void => {
    if (key !== "Escape" || nativeEvent.isComposing) return;
    if (form === "merge") setForm(undefined);
    article.current?.focus();
  };
  const reportDone = (receipt: string) => () => perform({ receipt, run: () => Promise.resolve() });

  return (
    <>
      <article className="scroll inset ticket inbox-item" ref={article} tabIndex={0} aria-label={title}>
        <ItemView entry={entry} onAcknowledge={onAcknowledge} onResultShown={setShownCommit} />
      </article>
      {children}
      <footer className="inset stack" ref={footer} onKeyDown={onKeyDown}>
        {ticket && form === "comment" && (
          <Composer
            small
            label={replyLabel ?? t("Follow-up")}
            placeholder={t("Enter sends, Escape leaves the box")}
            ticket={ticket}
            onSent={reportDone(t("Sent to the Worker: {0}", title))}
          />
        )}
        {ticket && form === "merge" ? (
          <MergeForm ticket={ticket} close={closeMergeForm} onLanded={reportDone(t("Merged: {0}", title))} />
        ) : (
          <div className="keys" role="group" aria-label={t("Actions")}>
            <div className="actions">
              {listSettlingActions(row, answers).map((action) => (
                <KeyButton
                  key={action.label}
                  shortcut={action.shortcut}
                  look={action.isPrimary && !offersMergeForm ? "primary" : "secondary"}
                  disabled={!canDecide}
                  onPress={() => (isFailing && action.shortcut === "l" ? setForm("merge") : perform(action))}
                >
                  {action.label}
                </KeyButton>
              ))}
              {offersMergeForm && (
                <KeyButton shortcut="m" look="primary" disabled={!canDecide} onPress={() => setForm("merge")}>
                  {t("Merge…")}
                </KeyButton>
              )}
              {ticket && isResult && (
                <KeyButton
                  shortcut="d"
                  onPress={() => perform({ outcome: "stays", run: () => askEditor({ kind: "review", ticket }) })}
                >
                  {t("Diff")}
                </KeyButton>
              )}
              {ticket && isResult && <PreviewButton ticket={ticket} />}
              {ticket && needs.length === 1 && (
                <KeyButton
                  shortcut="c"
                  look={needsMoreWork(row) && !offersMergeForm ? "primary" : "secondary"}
                  onPress={startComment}
                >
                  {row.kind === "answer" ? t("Answer") : t("Comment")}
                </KeyButton>
              )}
            </div>
            <div className="actions">
              <KeyButton
                shortcut="s"
                look="quiet"
                disabled={!isOpen(entry)}
                onPress={() => perform(createLaterAction(row))}
              >
                {t("Later")}
              </KeyButton>
              {ticket && (
                <KeyButton
                  shortcut="x"
                  look="quiet"
                  disabled={!canDecide}
                  onPress={() => perform(createDiscardAction(row))}
                >
                  {needs.length > 1 ? t("Discard {0}", needs.length) : t("Discard")}
                </KeyButton>
              )}
            </div>
          </div>
        )}
      </footer>
    </>
  );
}

interface MergeFormProps {
  ticket: string;
  close: () => void;
  onLanded: () => void;
}

function MergeForm({ ticket, close, onLanded }: MergeFormProps): ReactNode {
  const { value } = useQuery("ticket", { ticket });
  const onClose = (): void => {
    close();
    void callApi("ticket", { ticket }).then(({ closure }) => closure && onLanded());
  };
  return value && <LandingForm ticket={value} close={onClose} />;
}
