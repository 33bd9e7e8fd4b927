import { type ReactNode, useEffect, useRef, useState } from "react";
import type { LandingPreview, LandingRequest, Ticket } from "../../src/api/board";
import { Button, ErrorText, Icon } from "../components/controls";
import { t, words } from "../l10n";
import { askEditor } from "../transport/editor";
import { useSavedState } from "../transport/queries";

export function LandingForm({ ticket, close }: { ticket: Ticket; close: () => void }): ReactNode {
  const { id, status, evidence } = ticket;
  const [preview, setPreview] = useState<LandingPreview>();
  const [how, setHow] = useSavedState<LandingRequest["how"]>("how", "squashed");
  const [edited, setEdited] = useSavedState<{ text: string } | null>(`message ${id}`, null);
  const box = useRef<HTMLTextAreaElement>(null);
  const [problem, setProblem] = useState<string>();
  const [attempts, setAttempts] = useState(0);
  /** The commit for which each yes was given. */
  const [hooksAllowed, setHooksAllowed] = useState<string>();
  const [settingsAllowed, setSettingsAllowed] = useState<string>();
  // A landing that stops may have met another branch or new files, so the form then looks again.
  useEffect(() => {
    askEditor({ kind: "previewLanding", ticket: id }).then(
      (value) => setPreview(value as LandingPreview),
      (error: unknown) => setProblem((error as Error).message),
    );
  }, [id, attempts]);
  const isReady = preview !== undefined;
  useEffect(() => box.current?.focus(), [isReady]);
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
  const [allowHooks, allowSettings] = [hooksAllowed === commit, settingsAllowed === commit];
  const message = edited?.text ?? preview.message;
  const here = how !== "applied" && target !== undefined && current !== undefined && target !== current;
  const failing = evidence?.label === "failing";
  const incomplete = how !== "applied" ? evidence?.uncommitted : undefined;
  const force = failing || incomplete !== undefined;
  const land = async (): Promise<void> => {
    if (hooks.length > 0 && !allowHooks)
      return setProblem(
        t("This ticket changes what your git hooks run. Review those changes, then tick the box to allow them."),
      );
    const order = { ticket: id, how, here, force, allowHooks, allowSettings, shown: { branch: current, commit } };
    setProblem(undefined);
    try {
      await askEditor({ kind: "land", order: { ...order, message: how === "applied" ? undefined : message } });
    } catch (error) {
      setAttempts(attempts + 1);
      return setProblem((error as Error).message);
    }
    setEdited(null);
    close();
  };
  const branch = current ?? "HEAD";
  const verb = { squashed: t("Squash into {0}", branch), merged: t("Merge into {0}", branch), applied: t("Apply") }[
    how
  ];
  return (
    <section className="landing stack" aria-label={t("Merge Ticket")}>
      <select aria-label={t("How to merge")} value={how} onChange={({ target }) => setHow(target.value as typeof how)}>
        <option value="squashed">{t("Squash into one commit")}</option>
        <option value="merged">{t("Make a merge commit")}</option>
        <option value="applied">{t("Apply to the working tree")}</option>
      </select>
      {how !== "applied" && (
        <div className="composer">
          <textarea
            ref={box}
            aria-label={t("Commit message")}
            value={message}
            onChange={({ target }) => setEdited({ text: target.value })}
          />
        </div>
      )}
      {here && <Caution text={t("This ticket started from the branch {0}, but you are on {1}.", target, current)} />}
      {failing && <Caution text={t("This ticket's checks fail. If you go on, it is merged anyway.")} />}
      {incomplete && (
        <Caution
          text={t(
            "The checks pass only with your uncommitted work in {0}. That work will not be part of the merge.",
            incomplete.names.join(", "),
          )}
        />
      )}
      {byHand.length > 0 && (
        <Caution
          text={t(
            "The merge includes edits made by hand in {0}, which the review does not show yet.",
            byHand.join(", "),
          )}
        />
      )}
      {conflicts.length > 0 && how !== "applied" && (
        <Caution
          text={t(
            "This ticket conflicts with {0} in {1}. The Worker will resolve the conflicts, and you can review the result before it is merged.",
            branch,
            conflicts.join(", "),
          )}
        />
      )}
      {hooks.length > 0 && (
        <ConsentCheckbox given={allowHooks} onChange={(given) => setHooksAllowed(given ? commit : undefined)}>
          {t("Let my git hooks run this ticket's changes to {0}, outside the sandbox", hooks.join(", "))}
        </ConsentCheckbox>
      )}
      {settings.length > 0 && (
        <ConsentCheckbox given={allowSettings} onChange={(given) => setSettingsAllowed(given ? commit : undefined)}>
          {t(
            "Let this ticket's changes to settings take effect: {0}",
            settings.map((setting) => words.changedSetting(setting)).join("; "),
          )}
        </ConsentCheckbox>
      )}
      <ErrorText text={problem} />
      {(status === "queued" || status === "running") && (
        <p className="line meta" role="status">
          <Icon name="loading" /> {t("Bringing the ticket up to date, and checking it again…")}
        </p>
      )}
      <div className="actions">
        <Button look="primary" onClick={land}>
          {verb}
        </Button>
        {cancel}
      </div>
    </section>
  );
}

function ConsentCheckbox({
  given,
  onChange,
  children,
}: {
  given: boolean;
  onChange: (given: boolean) => void;
  children: string;
}): ReactNode {
  return (
    <label className="conflict">
      <input type="checkbox" checked={given} onChange={({ target }) => onChange(target.checked)} />
      <span>{children}</span>
    </label>
  );
}

function Caution({ text }: { text: string }): ReactNode {
  return (
    <p className="conflict">
      <Icon name="warning" /> {text}
    </p>
  );
}
