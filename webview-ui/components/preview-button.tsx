import { type ReactNode, useEffect, useState } from "react";
import { t } from "../l10n";
import { askEditor, onEditorMessage, runCommand } from "../transport/editor";
import { isStoreChange } from "../transport/queries";
import { Button } from "./controls";
import { useShortcut } from "./shortcut";

const PREVIEW_KEY = "v";

/** Runs a result's site and opens it. Renders nothing if the project has no site. */
export function PreviewButton({ ticket }: { ticket: string }): ReactNode {
  const hasSite = useHasSite();
  const open = (): Promise<unknown> => runCommand("previewTicket", ticket);
  useShortcut(hasSite ? PREVIEW_KEY : undefined, () => void open());
  return (
    hasSite && (
      <Button shortcut={PREVIEW_KEY} onClick={open}>
        {t("Preview")}
      </Button>
    )
  );
}

/** Setting up a project changes the store too, so this asks again after each change until there is a site. */
function useHasSite(): boolean {
  const [hasSite, setHasSite] = useState(false);
  useEffect(() => {
    if (hasSite) return;
    const ask = (): void =>
      void askEditor({ kind: "hasSite" }).then(
        (answer) => setHasSite(answer === true),
        () => undefined,
      );
    ask();
    return onEditorMessage((message) => message.kind === "changes" && message.changes.some(isStoreChange) && ask());
  }, [hasSite]);
  return hasSite;
}
