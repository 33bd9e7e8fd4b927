import type { ReactNode } from "react";
import type { ChannelHealth, Ticket } from "../../src/api/board";
import { Banner, Button, Icon } from "../components/controls";
import { t, words } from "../l10n";
import { callApi, runCommand } from "../transport/editor";
import { useQuery } from "../transport/queries";

const ICONS: Record<ChannelHealth["state"], string> = {
  connecting: "loading",
  connected: "pass-filled",
  down: "warning",
};
const STATE_NAMES: Record<ChannelHealth["state"], string> = {
  connecting: t("connecting"),
  connected: t("connected"),
  down: t("disconnected"),
};

export function ChannelStatusList({ channels }: { channels: ChannelHealth[] }): ReactNode {
  if (channels.length === 0) return null;
  const actions = (
    <>
      <Button onClick={() => callApi("retry", {})}>{t("Try Again")}</Button>
      <Button onClick={() => runCommand("connectChannel")}>{t("Connect…")}</Button>
    </>
  );
  return (
    <section className="channels" aria-label={t("Channels")}>
      <ul className="meta">
        {channels.map(({ channel, state, detail }) => (
          <li key={channel} className={state} title={detail}>
            <Icon name={ICONS[state]} label={STATE_NAMES[state]} /> {words.channel(channel)}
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

export function PullRequestLink({ pull: { url, number } }: { pull: { url: string; number: number } }): ReactNode {
  return <a href={/^https?:/.test(url) ? url : undefined}>{t("Pull request {0}", number)}</a>;
}

/** Where a ticket's results have gone, or the offer to send them there. */
export function PullRequestStatus({ ticket }: { ticket: Ticket }): ReactNode {
  const { id, status, changedFiles, branch, publishing, closure } = ticket;
  const hasForge = useQuery("status", {}).value?.channels.some(({ channel }) => channel.startsWith("git"));
  const { pull, problem } = publishing ?? {};
  return (
    <>
      {pull && (
        <p className="line">
          <Icon name="git-pull-request" /> <PullRequestLink pull={pull} />
        </p>
      )}
      {problem && !closure && (
        <Banner tone="warning">
          {publishing?.pushed !== publishing?.tried
            ? t("The latest result has not been pushed. Superagent keeps trying.")
            : pull
              ? t("The pull request cannot be read just now. Superagent keeps trying.")
              : t("The result is pushed, but has no pull request yet. Superagent keeps trying.")}{" "}
          {problem}
        </Banner>
      )}
      {!publishing && hasForge && status === "done" && changedFiles > 0 && branch && (
        <div className="actions">
          <Button icon="git-pull-request-create" onClick={() => runCommand("createPullRequest", id)}>
            {t("Create Pull Request")}
          </Button>
        </div>
      )}
    </>
  );
}
