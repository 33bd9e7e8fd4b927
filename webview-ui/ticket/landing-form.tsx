import { type PropsWithChildren, type ReactNode, useEffect, useRef, useState } from "react";
import type { LandingPreview, LandingRequest, Ticket } from "../../src/api/board";
import { Button, Caution, ErrorText, Icon, PrimaryButton } from "../components/controls";
import { t, words } from "../l10n";
import { askEditor, describeError } from "../transport/editor";
import { useSavedState } from "../transport/saved-state";

export function LandingForm({ ticket, close }: { ticket: Ticket; close: () => void }): ReactNode {
  const { id, status, evidence } = ticket;
  const [preview, setPreview] = useState<LandingPreview>();
  const [how, setHow] = useSavedState<LandingRequest["how"]>("how", "squashed");
  const [edited, setEdited] = useSavedState<{ text: string } | null>(`message ${id}`, null);
  const messageBox = useRef<HTMLTextAreaElement>(null);
  const [problem, setProblem] = useState<string>();
  const [attempts, setAttempts] = useState(0);
  // Each consent holds the commit that it was given for, so that it does not carry over to a newer result.
  const [hooksConsent, setHooksConsent] = useState<string>();
  const [settingsConsent, setSettingsConsent] = useState<string>();
  // A landing can fail because the branch or the files have changed, so each attempt reloads the preview.
  useEffect(() => {
    askEditor({ kind: "previewLanding", ticket: id }).then(
      (value) => setPreview(value as LandingPreview),
      (error: unknown) => setProblem(describeError(error)),
    );
  }, [id, attempts]);
  const isReady = preview !== undefined;
  useEffect(() => messageBox.current?.focus(), [isReady]);
  const cancel = (
    <Button onClick={() => askEditor({ kind: "cancelLanding", ticket: id }).then(close)}>{t("Cancel")}</Button>
  );
  if (!preview)
    return (
      problem && (
        <>
          <ErrorText text={problem} />
          <div className="actions">{cancel}</div>
        </>
      )
    );

  const { target, current, commit, byHand, conflicts, hooks, settings } = preview;
  const [allowHooks, allowSettings] = [hooksConsent === commit, settingsConsent === commit];
  const message = edited?.text ?? preview.message;
  const makesCommit = how !== "applied";
  const isOtherBranch = makesCommit && target !== undefined && current !== undefined && target !== current;
  const isFailing = evidence?.label === "failing";
  const uncommitted = makesCommit ? evidence?.uncommitted?.names.join(", ") : undefined;
  const branch = current ?? "HEAD";
  const cautions = [
    isOtherBranch && t("This ticket started from the branch {0}, but you are on {1}.", target, current),
    isFailing && t("This ticket's checks fail. If you go on, it is merged anyway."),
    uncommitted !== undefined &&
      t("The checks pass only with your uncommitted work in {0}, which will not be merged.", uncommitted),
    byHand.length > 0 &&
      t("The merge includes edits made by hand in {0}, which the review does not show yet.", byHand.join(", ")),
    makesCommit &&
      conflicts.length > 0 &&
      t(
        "This ticket conflicts with {0} in {1}. The Worker will resolve that, for you to review before the merge.",
        branch,
        conflicts.join(", "),
      ),
  ].filter((text) => text !== false);
  const land = async (): Promise<void> => {
    if (hooks.length > 0 && !allowHooks)
      return setProblem(t("This ticket changes your git hooks. Review the changes, then tick the box to allow them."));
    // Pressing the button accepts the cautions that are shown.
    const accepted = { here: isOtherBranch, force: isFailing || uncommitted !== undefined, allowHooks, allowSettings };
    const landing = { ticket: id, how, ...accepted, shown: { branch: current, commit } };
    setProblem(undefined);
    try {
      await askEditor({ kind: "land", landing: { ...landing, message: makesCommit ? message : undefined } });
    } catch (error) {
      setAttempts(attempts + 1);
      return setProblem(describeError(error));
    }
    setEdited(null);
    close();
  };
  const verbs = { squashed: t("Squash into {0}", branch), merged: t("Merge into {0}", branch), applied: t("Apply") };
  return (
    <section className="landing stack" aria-label={t("Merge Ticket")}>
      <select aria-label={t("How to merge")} value={how} onChange={({ target }) => setHow(target.value as typeof how)}>
        <option value="squashed">{t("Squash into one commit")}</option>
        <option value="merged">{t("Make a merge commit")}</option>
        <option value="applied">{t("Apply to the working tree")}</option>
      </select>
      {makesCommit && (
        <div className="composer">
          <textarea
            ref={messageBox}
            aria-label={t("Commit message")}
            value={message}
            onChange={({ target }) => setEdited({ text: target.value })}
          />
        </div>
      )}
      {cautions.map((text) => (
        <Caution key={text}>{text}</Caution>
      ))}
      {hooks.length > 0 && (
        <ConsentCheckbox given={allowHooks} onChange={(given) => setHooksConsent(given ? commit : undefined)}>
          {t("Let my git hooks run this ticket's changes to {0}, outside the sandbox", hooks.join(", "))}
        </ConsentCheckbox>
      )}
      {settings.length > 0 && (
        <ConsentCheckbox given={allowSettings} onChange={(given) => setSettingsConsent(given ? commit : undefined)}>
          {t("Let this ticket's settings take effect: {0}", settings.map(words.changedSetting).join("; "))}
        </ConsentCheckbox>
      )}
      <ErrorText text={problem} />
      {(status === "queued" || status === "running") && (
        <p className="line meta" role="status">
          <Icon name="loading" /> {t("Bringing the ticket up to date, and checking it again…")}
        </p>
      )}
      <div className="actions">
        <PrimaryButton onClick={land}>{verbs[how]}</PrimaryButton>
        {cancel}
      </div>
    </section>
  );
}

type ConsentCheckboxProps = PropsWithChildren<{ given: boolean; onChange: (given: boolean) => void }>;

function ConsentCheckbox({ given, onChange, children }: ConsentCheckboxProps): ReactNode {
  return (
    <label className="conflict">
      <input type="checkbox" checked={given} onChange={({ target }) => onChange(target.checked)} />
      <span>{children}</span>
    </label>
  );
}
