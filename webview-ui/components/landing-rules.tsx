import type { ReactNode } from "react";
import type { MethodOutput } from "../../src/api/board";
import { createRuleWording } from "../../src/client/text/wording";
import { formatWhen, joinFacts } from "../format";
import { t } from "../l10n";
import { callApi, runCommand } from "../transport/editor";
import { useQuery } from "../transport/queries";
import { Button, Collapsible, IconButton, IconRow, Meta } from "./controls";
import { PullRequestLink } from "./pull-request";
import { TicketLink } from "./ticket-link";

type DigestItem = MethodOutput<"landingDigest">[number];

const ruleWords = createRuleWording(t);
const STATE_ICONS: Record<DigestItem["state"], string> = {
  landed: "git-merge",
  undone: "discard",
  ready: "git-pull-request",
};

/** One line that opens to list what the person's rules have done, newest first. An empty digest shows nothing. */
export function LandingDigest(): ReactNode {
  const entries = useQuery("landingDigest", {}).value ?? [];
  const newest = entries.at(-1);
  if (!newest) return null;
  return (
    <section className="merge-queue digest" aria-label={t("Landed by rule")}>
      <Collapsible
        icon="law"
        title={t("Landed by rule")}
        subject={t("{0} new", entries.length)}
        body={() => (
          <>
            <ul>
              {entries.toReversed().map((entry) => (
                <DigestRow key={entry.id} entry={entry} />
              ))}
            </ul>
            <div className="inset actions">
              <Button onClick={() => callApi("dismissLandingDigest", { upTo: newest.id })}>{t("Got It")}</Button>
              <Button look="quiet" onClick={() => runCommand("showLandingRules")}>
                {t("Landing Rules")}
              </Button>
            </div>
          </>
        )}
      />
    </section>
  );
}

function DigestRow({ entry: { ticket, title, lines, rule, at, state, pull } }: { entry: DigestItem }): ReactNode {
  return (
    <IconRow icon={STATE_ICONS[state]}>
      <div className="title">
        <TicketLink ticket={ticket}>
          <span className="clamp">{title}</span>
        </TicketLink>
        {state === "landed" && (
          <IconButton icon="discard" label={t("Undo {0}", title)} onClick={() => runCommand("undo", ticket)} />
        )}
      </div>
      <Meta>{joinFacts(ruleWords.digestState(state), ruleWords.lineCount(lines), rule, formatWhen(at))}</Meta>
      {pull && <PullRequestLink pull={pull} />}
    </IconRow>
  );
}

/** Says why the person's rules have left a result to them. */
export function RuleAnswers({ ticket }: { ticket: string }): ReactNode {
  const answers = useQuery("askLandingRules", { ticket }).value ?? [];
  if (answers.some(({ refusal }) => !refusal)) return null;
  return answers.map(({ rule, refusal }) => (
    <p key={rule} className="meta">
      {refusal && t("Rule {0} leaves this to you. {1}", rule, ruleWords.refusal(refusal))}
    </p>
  ));
}
