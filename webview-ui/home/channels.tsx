import type { ReactNode } from "react";
import type { ChannelHealth } from "../../src/api/board";
import { Banner, Button, Icon } from "../components/controls";
import { t, words } from "../l10n";
import { callApi, runCommand } from "../transport/editor";

const STATE_ICONS = { connecting: "loading", connected: "pass-filled", down: "warning" };
const STATE_NAMES = { connecting: t("connecting"), connected: t("connected"), down: t("disconnected") };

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
            <Icon name={STATE_ICONS[state]} label={STATE_NAMES[state]} /> {words.channel(channel)}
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
