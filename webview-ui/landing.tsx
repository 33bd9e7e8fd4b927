import { type ReactNode, useEffect, useRef, useState } from "react";
import type { LandingOrder, LandingPreview, Ticket } from "../src/api/board";
import { Button, Icon } from "./controls";
import { request } from "./editor";
import { useKept } from "./live";
import { t } from "./words";

export function LandingForm({ ticket, close }: { ticket: Ticket; close: () => void }): ReactNode {
  const { id, status, evidence } = ticket;
  const [preview, setPreview] = useState<LandingPreview>();
  const [how, setHow] = useKept<LandingOrder["how"]>("how", "squashed");
  const [edited, setEdited] = useKept<{ text: string } | null>(`message ${id}`, null);
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    void request({ kind: "previewLanding", ticket: id }).then((value) => setPreview(value as LandingPreview));
  }, [id]);
  useEffect(() => box.current?.focus(), [preview]);
  if (!preview) return null;

  const { target, current } = preview;
  const message = edited?.text ?? preview.message;
  const here = how !== "applied" && target !== undefined && current !== undefined && target !== current;
  const failing = evidence?.label === "failing";
  const incomplete = how !== "applied" ? evidence?.uncommitted : undefined;
  const force = failing || incomplete !== undefined;
  const land = async (): Promise<void> => {
    await request({
      kind: "land",
      order: { ticket: id, how, here, force, message: how === "applied" ? undefined : message },
    });
    setEdited(null);
    close();
  };
  const branch = current ?? "HEAD";
  const verb = { squashed: t("Squash into {0}", branch), merged: t("Merge into {0}", branch), applied: t("Apply") }[
    how
  ];
  return (
    <section className="landing stack" aria-label={t("Merge Ticket")}>
      <select
        aria-label={t("How to land it")}
        value={how}
        onChange={({ target }) => setHow(target.value as typeof how)}
      >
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
      {here && <Caution text={t("This ticket was made from {0}, and you are on {1}.", target, current)} />}
      {failing && <Caution text={t("Its checks fail. This lands it anyway.")} />}
      {incomplete && (
        <Caution
          text={t(
            "It passes only with your uncommitted work in {0}. This lands it without that.",
            incomplete.names.join(", "),
          )}
        />
      )}
      {(status === "queued" || status === "running") && (
        <p className="line meta" role="status">
          <Icon name="loading" /> {t("Bringing it up to date, and checking it again…")}
        </p>
      )}
      <div className="actions">
        <Button look="primary" onClick={land}>
          {verb}
        </Button>
        <Button onClick={() => request({ kind: "cancelLanding", ticket: id }).then(close)}>{t("Cancel")}</Button>
      </div>
    </section>
  );
}

function Caution({ text }: { text: string }): ReactNode {
  return (
    <p className="conflict">
      <Icon name="warning" /> {text}
    </p>
  );
}
