import type { ReactNode } from "react";
import type { Need } from "../src/api/board";
import { Banner, Button } from "./controls";
import { call, command as runCommand, request } from "./editor";
import { Prose } from "./prose";
import { useUnrouted } from "./unrouted";
import { t, words } from "./words";

/** A question, an approval or a budget, with all that is needed to settle it. */
export function NeedBanner({ need }: { need: Need }): ReactNode {
  return (
    <Banner tone={need.choices ? "warning" : "info"} actions={<Answers need={need} />}>
      <Question need={need} />
    </Banner>
  );
}

export function Question({ need }: { need: Need }): ReactNode {
  const { kind, permission, text, command } = need;
  return (
    <>
      {kind === "answer" || permission?.kind === "plan" ? <Prose text={text} /> : <p>{words.question(need)}</p>}
      {command !== undefined && <pre className="command">{command}</pre>}
      {permission?.kind === "setUp" && permission.fault.output && (
        <pre className="command">{permission.fault.output}</pre>
      )}
    </>
  );
}

export function Answers({ need }: { need: Need }): ReactNode {
  const { id, ticket, options = [], choices } = need;
  const isAnswered = useUnrouted(ticket).length > 0;
  if (!choices) {
    if (isAnswered) return null;
    return options.map((option) => (
      <Button key={option} onClick={() => request({ kind: "send", text: option, ticket })}>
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
          onClick={() => call("choose", { need: id, choice: choice.id })}
        >
          {words.choice(need, choice)}
        </Button>
      ))}
      {need.kind === "setUp" && <Button onClick={() => runCommand("setUpProject")}>{t("Set Up Project")}</Button>}
    </>
  );
}
