import type { ReactNode } from "react";
import type { Output } from "../src/api/board";
import { Button, Icon } from "./controls";
import { Decisions } from "./decisions";
import { command } from "./editor";
import { t } from "./words";

/** Who this person is on the hub, and what is connected to it. */
export function Team({ team }: Pick<Output<"status">, "team">): ReactNode {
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
            <Button look="link" onClick={() => command("enableDevice")}>
              {t("Run My Tickets on This Machine")}
            </Button>
          </li>
        )}
        <li>
          <Button look="link" onClick={() => command("retireDevice")}>
            {t("Retire a Device")}
          </Button>
        </li>
      </ul>
      <div className="inset">
        <Decisions />
      </div>
    </section>
  );
}

export function HubActions(): ReactNode {
  return (
    <>
      <Button onClick={() => command("attachToHub")}>{t("Attach Again…")}</Button>
      <Button onClick={() => command("detachFromHub")}>{t("Detach")}</Button>
    </>
  );
}
