import type { ReactNode } from "react";
import type { MethodOutput } from "../../src/api/board";
import { Button, Icon, LinkButton } from "../components/controls";
import { DecisionLog } from "../components/decisions";
import { t } from "../l10n";
import { runCommand } from "../transport/editor";

/** Shows the person's name on the hub, and the devices and loops that are connected to it. */
export function HubStatusPanel({ team }: Pick<MethodOutput<"status">, "team">): ReactNode {
  if (!team) return null;
  const { person, devices, loops } = team;
  return (
    <section className="channels" aria-label={t("Hub")}>
      <ul className="meta">
        <li>
          <Icon name="organization" /> {t("On the hub as {0}", person)}
        </li>
        <li className={devices.length > 0 ? undefined : "down"} title={devices.join("\n")}>
          <Icon name="device-desktop" /> {t("Devices: {0}", devices.length)}
        </li>
        <li className={loops > 0 ? undefined : "down"}>
          <Icon name="sync" /> {t("Loops: {0}", loops)}
        </li>
        {!devices.some((device) => device.startsWith(`${person}/`)) && (
          <li>
            <LinkButton onClick={() => runCommand("enableDevice")}>{t("Run My Tickets on This Machine")}</LinkButton>
          </li>
        )}
        <li>
          <LinkButton onClick={() => runCommand("retireDevice")}>{t("Retire a Device")}</LinkButton>
        </li>
      </ul>
      <div className="inset">
        <DecisionLog />
      </div>
    </section>
  );
}

export function HubActions(): ReactNode {
  return (
    <>
      <Button onClick={() => runCommand("attachToHub")}>{t("Attach Again…")}</Button>
      <Button onClick={() => runCommand("detachFromHub")}>{t("Detach")}</Button>
    </>
  );
}
