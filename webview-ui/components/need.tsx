import type { ReactNode } from "react";
import type { Need } from "../../src/api/board";
import { useUnrouted } from "../composer/unrouted";
import { words } from "../l10n";
import { Banner, Button } from "./controls";
import { SafeMarkdown } from "./markdown";
import { listAnswers, type NeedAnswer, type ShownNeed } from "./need-answers";

/** Shows a question, a request for approval or a used-up budget, with the buttons that answer it. */
export function NeedBanner({ need }: { need: Need }): ReactNode {
  // A ticket's page has its own Stop button.
  const answers = useAnswers({ ...need, finding: undefined });
  return (
    <Banner tone={need.choices ? "warning" : "info"} actions={<AnswerButtons answers={answers} />}>
      <NeedQuestion need={need} />
    </Banner>
  );
}

export function NeedQuestion({ need }: { need: Need }): ReactNode {
  const { kind, permission, text, command } = need;
  return (
    <>
      {kind === "answer" || permission?.kind === "plan" ? <SafeMarkdown text={text} /> : <p>{words.question(need)}</p>}
      {command !== undefined && <pre className="command">{command}</pre>}
      {permission?.kind === "setUp" && permission.fault.output && (
        <pre className="command">{permission.fault.output}</pre>
      )}
    </>
  );
}

/** A question whose answer is on its way offers no more answers. */
export function useAnswers(need: ShownNeed): NeedAnswer[] {
  const isAnswered = useUnrouted(need.ticket).length > 0;
  return need.kind === "answer" && isAnswered ? [] : listAnswers(need);
}

export function AnswerButtons({ answers }: { answers: NeedAnswer[] }): ReactNode {
  return answers.map(({ label, run, isPrimary }) => (
    <Button key={label} look={isPrimary ? "primary" : "secondary"} onClick={run}>
      {label}
    </Button>
  ));
}
