import { Bell } from "../domain/bell";
import { isOutcome } from "../domain/need";
import { Refusal } from "../domain/refusal";
import { describeProblem } from "../domain/forge";
import { shortId } from "../domain/ticket";
import { DATABASE_URL, type HubOptions } from "../host/cluster";
import { type CommonOptions, interruption, print, printJson, remark } from "../host/terminal";
import { describeHealth, strayChannels } from "./channels";
import { withConnection } from "./context";

/** Hosts until signalled. Beside another owner it stands by, and takes over when that one goes. */
export function serve(options: CommonOptions & HubOptions): Promise<void> {
  if (options.listen ?? options.tlsCert ?? options.tlsKey)
    throw new Refusal(`Only a hub listens. Set ${DATABASE_URL} to start one.`);
  const signal = interruption();
  return withConnection(options, { working: true, listening: true }, async (connection, configuration) => {
    if (connection.hub)
      throw new Refusal("A hub hosts this repository. To run its tickets here, use `superagent device`.");
    const bell = new Bell();
    connection.onChange(({ session }) => session ?? bell.ring());
    const { host } = await connection.call("status", {});
    let { revision } = await connection.call("tickets", { limit: 1 });
    const { root } = connection.site.checkout;
    if (options.json) printJson({ status: "ready", pid: process.pid, host, repo: root });
    else
      print(
        host === process.pid
          ? `Superagent is ready, and hosts ${root}.`
          : `Superagent is ready, and stands by while process ${host} hosts ${root}.`,
      );

    const stray = strayChannels(connection.site, configuration);
    if (stray) remark(stray);
    const lines = new Map<string, string>();
    let told: string[] = [];
    while (!signal.aborted) {
      const { alerts, channels } = await connection.call("status", {});
      const needs = (await connection.call("needs", { limit: 20 })).rows.filter((need) => !isOutcome(need));
      const changed = await connection.call("tickets", { since: revision });
      for (const { id, status, title, publishing } of changed.rows) {
        const line = `${shortId(id)}  ${status.padEnd(7)}  ${title}${publishing?.problem ? ` (${describeProblem(publishing)}: ${publishing.problem})` : ""}`;
        if (lines.get(id) !== line) remark(line);
        lines.set(id, line);
      }
      const troubles = [
        ...alerts,
        ...channels.filter(({ detail }) => detail).map(describeHealth),
        ...needs.map(({ text }) => `Waiting for you: ${text}`),
      ];
      for (const trouble of troubles) if (!told.includes(trouble)) remark(trouble);
      told = troubles;
      revision = changed.revision;
      await bell.wait(signal);
    }
  });
}
