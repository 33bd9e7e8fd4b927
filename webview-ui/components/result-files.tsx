import { type ReactNode, useState } from "react";
import type { ChangedFile, FileListing } from "../../src/api/board";
import { t, words } from "../l10n";
import { askEditor } from "../transport/editor";
import { ignoreChanges, useQuery } from "../transport/queries";
import { Collapsible, Icon, LinkButton } from "./controls";

const FILES_AT_FIRST = 6;
const FILES_PER_STEP = 200;

/** Names a diff: that of a result, or only of what is new in it since the result `since`. */
export interface DiffTarget {
  ticket: string;
  result: number;
  since?: number;
}

export function FileList({ listing, target }: { listing: FileListing; target: DiffTarget }): ReactNode {
  const { files, folded } = listing;
  return (
    <>
      <FileRows files={files} target={target} />
      {folded.length > 0 && (
        <div className="session folded">
          <Collapsible
            icon="fold"
            title={words.generatedFileCount(folded.length)}
            subject={folded.map(({ path }) => path.split("/").at(-1)).join(", ")}
            body={() => (
              <div>
                <FileRows files={folded} target={target} />
                <LinkButton onClick={() => askEditor({ kind: "review", ...target, unfolded: true })}>
                  {t("Review with Generated Files")}
                </LinkButton>
              </div>
            )}
          />
        </div>
      )}
    </>
  );
}

export function ChangesSinceSeen({ ticket }: { ticket: string }): ReactNode {
  const { value: changes, error } = useQuery("changesSinceSeen", { ticket }, { isRelevant: ignoreChanges });
  if (!changes)
    return error && <p className="meta">{t("What is new since you last looked cannot be shown. {0}", error)}</p>;
  const { files, folded, size, result, since } = changes;
  const target = { ticket, result, since };
  if (files.length + folded.length === 0)
    return <p className="meta">{t("These are the same changes as when you last looked.")}</p>;
  return (
    <div className="since-seen">
      <div className="line">
        <Icon name="history" />
        <LinkButton onClick={() => askEditor({ kind: "review", ...target })}>{t("Since you last looked")}</LinkButton>
        {files.length > 1 && <span className="meta count">{words.lineCounts(size)}</span>}
      </div>
      <FileList listing={changes} target={target} />
    </div>
  );
}

export function ChangeLetter({ change }: Pick<ChangedFile, "change">): ReactNode {
  const name = words.fileChange(change);
  return (
    <span className={`change ${change}`} role="img" aria-label={name} title={name}>
      {change[0]?.toUpperCase()}
    </span>
  );
}

function FileRows({ files, target }: { files: ChangedFile[]; target: DiffTarget }): ReactNode {
  const [limit, setLimit] = useState(FILES_AT_FIRST);
  return (
    <ul className="files">
      {files.slice(0, limit).map(({ path, change, renamedFrom, lines }) => (
        <li key={path} className="line">
          <ChangeLetter change={change} />
          <LinkButton onClick={() => askEditor({ kind: "review", ...target, path })}>{path}</LinkButton>
          {renamedFrom && <span className="meta">{t("renamed from {0}", renamedFrom)}</span>}
          {lines && <span className="meta count">{words.lineCounts(lines)}</span>}
        </li>
      ))}
      {files.length > limit && (
        <li className="more">
          <LinkButton onClick={() => setLimit(limit + FILES_PER_STEP)}>
            {t("and {0} more", files.length - limit)}
          </LinkButton>
        </li>
      )}
    </ul>
  );
}
