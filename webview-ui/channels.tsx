import type { ReactNode } from "react";
import type { Health, Ticket } from "../src/api/board";
import { Banner, Button, Icon } from "./controls";
import { call, command } from "./editor";
import { useQuery } from "./live";
import { t, words } from "./words";

const ICONS: Record<Health["state"], string> = { connecting: "loading", connected: "pass-filled", down: "warning" };
const STATES: Record<Health["state"], string> = {
  connecting: t("connecting"),
  connected: t("connected"),
  down: t("down"),
};

export function Channels({ channels }: { channels: Health[] }): ReactNode {
  if (channels.length === 0) return null;
  const actions = (
    <>
      <Button onClick={() => call("retry", {})}>{t("Try Again")}</Button>
      <Button onClick={() => command("connectChannel")}>{t("Connect…")}</Button>
    </>
  );
  return (
    <section className="channels" aria-label={t("Channels")}>
      <ul className="meta">
        {channels.map(({ channel, state, detail }) => (
          <li key={channel} className={state} title={detail}>
            <Icon name={ICONS[state]} label={STATES[state]} /> {words.channel(channel)}
          </li>
        ))}
      </ul>
      {channels
        .filter(({ state }) => state === "down")
        .map(({ channel, detail }) => (
          <Banner key={channel} tone="warning" actions={actions}>
            <strong>{words.channel(channel)}</strong> {detail}
          </Banner>
        ))}
    </section>
  );
}

export function PullLink({ pull: { url, number } }: { pull: { url: string; number: number } }): ReactNode {
  return <a href={/^https?:/.test(url) ? url : undefined}>{t("Pull request {0}", number)}</a>;
}

/** Where a ticket's results have gone, or the offer to send them there. */
export function PullRequest({ ticket }: { ticket: Ticket }): ReactNode {
  const { id, status, changedFiles, branch, publishing, closure } = ticket;
  const hasForge = useQuery("status", {}).value?.channels.some(({ channel }) => channel.startsWith("git"));
  const { pull, problem } = publishing ?? {};
  return (
    <>
      {pull && (
        <p className="line">
          <Icon name="git-pull-request" /> <PullLink pull={pull} />
        </p>
      )}
      {problem && !closure && (
        <Banner tone="warning">
          {publishing?.pushed !== publishing?.tried
            ? t("Its latest result has not been pushed. Superagent keeps trying.")
            : pull
              ? t("Its pull request cannot be read just now. Superagent keeps trying.")
              : t("It is pushed, but has no pull request yet. Superagent keeps trying.")}{" "}
          {problem}
        </Banner>
      )}
      {!publishing && hasForge && status === "done" && changedFiles > 0 && branch && (
        <div className="actions">
          <Button icon="git-pull-request-create" onClick={() => command("createPullRequest", id)}>
            {t("Create Pull Request")}
          </Button>
        </div>
      )}
    </>
  );
}
