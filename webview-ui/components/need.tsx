import type { ReactNode } from "react";
import type { Need } from "../../src/api/board";
import { useUnrouted } from "../composer/unrouted";
import { t, words } from "../l10n";
import { askEditor, callApi, runCommand } from "../transport/editor";
import { Banner, Button } from "./controls";
import { SafeMarkdown } from "./markdown";

/** Shows a question, a request for approval or a used-up budget, with the buttons that answer it. */
export function NeedBanner({ need }: { need: Need }): ReactNode {
  return (
    <Banner tone={need.choices ? "warning" : "info"} actions={<NeedAnswerButtons need={need} />}>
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

export function NeedAnswerButtons({ need }: { need: Need }): ReactNode {
  const { id, ticket, options = [], choices } = need;
  const isAnswered = useUnrouted(ticket).length > 0;
  if (!choices) {
    if (isAnswered) return null;
    return options.map((option) => (
      <Button key={option} onClick={() => askEditor({ kind: "send", text: option, ticket })}>
        {option}
      </Button>
    ));
  }
  return (
    <>
      {choices.map((choice, index) => (
        <Button
          key={choice.id}
          look={index === 0 ? "primary" : "secondary"}
          onClick={() => callApi("choose", { need: id, choice: choice.id })}
        >
          {words.choice(need, choice)}
        </Button>
      ))}
      {need.kind === "setUp" && <Button onClick={() => runCommand("setUpProject")}>{t("Set Up Project")}</Button>}
    </>
  );
}
