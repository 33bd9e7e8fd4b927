import type { ReactNode } from "react";
import type { Need } from "../src/api/board";
import { Banner, Button } from "./controls";
import { call, request } from "./editor";
import { Prose } from "./prose";
import { words } from "./words";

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
    </>
  );
}

export function Answers({ need }: { need: Need }): ReactNode {
  const { id, ticket, options = [], choices } = need;
  return choices
    ? choices.map((choice, index) => (
        <Button
          key={choice.id}
          look={index === 0 ? "primary" : "secondary"}
          onClick={() => call("choose", { need: id, choice: choice.id })}
        >
          {words.choice(need, choice)}
        </Button>
      ))
    : options.map((option) => (
        <Button key={option} onClick={() => request({ kind: "send", text: option, ticket })}>
          {option}
        </Button>
      ));
}
