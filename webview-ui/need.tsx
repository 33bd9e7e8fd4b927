import type { ReactNode } from "react";
import type { Need } from "../src/api/board";
import { Banner, Button } from "./controls";
import { call, request } from "./editor";
import { Prose } from "./prose";

/** A question, an approval or a budget, with all that is needed to settle it. */
export function NeedBanner({ need }: { need: Need }): ReactNode {
  const { id, ticket, text, command, options = [], choices } = need;
  const actions = choices
    ? choices.map((choice, index) => (
        <Button
          key={choice.id}
          look={index === 0 ? "primary" : "secondary"}
          onClick={() => call("choose", { need: id, choice: choice.id })}
        >
          {choice.label}
        </Button>
      ))
    : options.map((option) => (
        <Button key={option} onClick={() => request({ kind: "send", text: option, ticket })}>
          {option}
        </Button>
      ));
  return (
    <Banner tone={choices ? "warning" : "info"} actions={actions}>
      {choices ? text : <Prose text={text} />}
      {command !== undefined && <pre className="command">{command}</pre>}
    </Banner>
  );
}
