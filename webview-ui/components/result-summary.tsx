import { type ReactNode, useEffect, useState } from "react";
import type { ResultSummary as Summary } from "../../src/api/board";
import { formatPlace } from "../../src/client/text/wording";
import { t, words } from "../l10n";
import { askEditor, callApi, describeError } from "../transport/editor";
import { ignoreChanges, useQuery } from "../transport/queries";
import { ErrorText, LinkButton } from "./controls";
import { EvidenceDetails, RemarkDetails } from "./evidence";
import { SafeMarkdown } from "./markdown";
import { ChangesSinceSeen, FileList } from "./result-files";
import { ResultPictures } from "./result-pictures";
import { ReviewDetails } from "./result-review";
import { ExpandableText } from "./result-text";
import { useShortcut } from "./shortcut";

const START_KEY = "f";

interface ResultSummaryProps {
  ticket: string;
  /** Is called with the commit of the result that is on screen, whenever that changes. */
  onShown?: (commit: string | undefined) => void;
}

/** The first screen of a ticket's latest result. It is empty unless that result changes files. */
export function ResultSummary(props: ResultSummaryProps): ReactNode {
  return <LoadedSummary key={props.ticket} {...props} />;
}

function LoadedSummary({ ticket, onShown }: ResultSummaryProps): ReactNode {
  const { evidence, review } = useQuery("ticket", { ticket }).value ?? {};
  // A result holds the output of its checks, so it is loaded again only when it has changed.
  const { value, error } = useQuery("summary", { ticket }, { isRelevant: ignoreChanges, version: [evidence, review] });
  useMarkSeen(value);
  const commit = value?.evidence.commit;
  useEffect(() => onShown?.(commit), [onShown, commit]);
  if (!value || value.files.length + value.folded.length === 0) return <ErrorText text={error} />;
  const { id, request, summary, size, risks, start } = value;
  const target = { ticket, result: id };
  return (
    <section className="result-summary" aria-label={t("Result")}>
      <h2>{t("Request")}</h2>
      <ExpandableText>
        <p className="verbatim">{request}</p>
      </ExpandableText>
      <h2>
        {t("Changes")} {size.files > 0 && <span className="count">{words.size(size)}</span>}
      </h2>
      {summary && (
        <ExpandableText>
          <SafeMarkdown text={summary} />
        </ExpandableText>
      )}
      <ChangesSinceSeen key={id} ticket={ticket} />
      <FileList listing={value} target={target} />
      {risks.map((risk) => (
        <RemarkDetails key={risk.kind} remark={risk} text={words.risk(risk)} />
      ))}
      <ResultPictures key={commit} ticket={value.ticket} pages={value.evidence.pages} />
      <EvidenceDetails evidence={value.evidence} />
      <ReviewDetails review={value.review} target={target} />
      {start && <StartingPoint start={start} target={target} />}
    </section>
  );
}

interface StartingPointProps {
  start: NonNullable<Summary["start"]>;
  target: { ticket: string; result: number };
}

function StartingPoint({ start, target }: StartingPointProps): ReactNode {
  const [error, setError] = useState<string>();
  const open = (): Promise<unknown> => askEditor({ kind: "review", ...target, path: start.path, line: start.line });
  useShortcut(START_KEY, () => void open().catch((reason: unknown) => setError(describeError(reason))));
  return (
    <>
      <h2>{t("Look at first")}</h2>
      <div className="start">
        <span>
          <LinkButton onClick={open}>{formatPlace(start)}</LinkButton>
          <span className="meta">{words.whyStartHere(start)}</span>
        </span>
        <kbd>{START_KEY.toUpperCase()}</kbd>
      </div>
      <ErrorText text={error} />
    </>
  );
}

/** A result that arrives on an open page may have nobody in front of it, so it counts as seen only after some input. */
function useMarkSeen(summary: Summary | null | undefined): void {
  const [openedWith, setOpenedWith] = useState<number | null>();
  if (openedWith === undefined && summary !== undefined) setOpenedWith(summary?.id ?? null);
  const { id: result, ticket } = summary ?? {};
  useEffect(() => {
    if (result === undefined || ticket === undefined || openedWith === undefined) return;
    const listening = new AbortController();
    const mark = (): void => {
      listening.abort();
      // If this fails, the next result only shows more as new.
      callApi("markSeen", { ticket, result }).catch(() => undefined);
    };
    for (const type of ["pointermove", "pointerdown", "keydown"])
      window.addEventListener(type, mark, { signal: listening.signal });
    if (result === openedWith) mark();
    return () => listening.abort();
  }, [ticket, result, openedWith]);
}
