import { type ReactNode, useState } from "react";
import type { Review, ReviewFinding } from "../../src/api/board";
import { formatPlace } from "../../src/client/text/wording";
import { t, words } from "../l10n";
import { askEditor } from "../transport/editor";
import { Icon, LinkButton } from "./controls";
import { VerdictLabel } from "./evidence";
import type { DiffTarget } from "./result-files";
import { ExpandableText } from "./result-text";

const FINDINGS_AT_FIRST = 2;
const SEVERITY_ICONS: Record<ReviewFinding["severity"], string> = { high: "error", medium: "warning", low: "info" };

export function ReviewDetails({ review, target }: { review: Review | undefined; target: DiffTarget }): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const findings = review?.findings ?? [];
  const shown = showsAll ? findings : findings.slice(0, FINDINGS_AT_FIRST);
  return (
    <div className="review">
      <VerdictLabel review={review} />
      <ExpandableText>
        <p className="meta">{words.verdictReason(review)}</p>
      </ExpandableText>
      <ul>
        {shown.map(({ path, line, severity, text }, index) => (
          <li key={index} className={`finding ${severity}`}>
            <Icon name={SEVERITY_ICONS[severity]} label={words.severity(severity)} />
            <div>
              <ExpandableText>
                <LinkButton onClick={() => askEditor({ kind: "review", ...target, path, line })}>
                  {formatPlace({ path, line })}
                </LinkButton>{" "}
                {text}
              </ExpandableText>
            </div>
          </li>
        ))}
        {shown.length < findings.length && (
          <li className="more">
            <LinkButton onClick={() => setShowsAll(true)}>
              {t("and {0} more", findings.length - shown.length)}
            </LinkButton>
          </li>
        )}
      </ul>
    </div>
  );
}
