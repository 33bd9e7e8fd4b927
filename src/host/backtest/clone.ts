import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { git } from "../../adapters/device/git";
import { copyIncluded } from "../../adapters/device/included";
import { Objects } from "../../adapters/device/objects";
import { removeFolder } from "../../adapters/device/remove-folder";
import { follow } from "../../api/follow";
import type { PastCommit } from "../../core/verification/past-commit";
import { named } from "../../core/worker/role";
import type { BacktestRun } from "../../domain/backtest";
import { clip } from "../../domain/text";
import { MAX_MESSAGE_LENGTH } from "../../domain/trigger";
import type { ProjectCommands } from "../../domain/verification";
import type { CheckOptions, Checks } from "../checks";
import type { Configuration } from "../configuration";
import { Connection } from "../connection";
import { findSite } from "../site";

/**
 * Gives a commit's message to a Worker, in a clone that ends at the commit before and has a store of its own. Both are
 * removed afterwards, and only the result's git objects are kept.
 */
export async function workInClone(
  { parent, message }: PastCommit,
  options: CheckOptions & { model: string; commands: ProjectCommands },
  { folder, objects }: Checks,
): Promise<Pick<BacktestRun, "evidence" | "reason" | "costUsd">> {
  const { site, signal } = options;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const scratch = await mkdtemp(join(folder, "clone-"));
  const clone = join(scratch, "project");
  const format = await objects.git(["rev-parse", "--show-object-format"]);
  await git(scratch, ["init", `--object-format=${format}`, "--initial-branch=unborn", clone]);
  await git(clone, ["fetch", "--update-shallow", objects.commonDir, `${parent}:refs/heads/main`], { signal });
  await git(clone, ["switch", "main"]);
  await copyIncluded(site.checkout.root, clone, options.configuration.device.include);

  const configuration = configurationFor(options);
  const there = { ...(await findSite(clone, join(scratch, "stores"))), programs: site.programs };
  const connection = new Connection(there, () => configuration, true);
  try {
    const text = clip(message, MAX_MESSAGE_LENGTH);
    const trigger = await connection.send({ channel: "cli", text, directive: { action: "accept" } });
    const [ticket] = (await follow(connection, trigger.id, {}, signal)).tickets;
    signal.throwIfAborted();
    const { costUsd } = (await connection.call("status", {})).spend;
    if (ticket?.status !== "done" || !ticket.evidence)
      return { evidence: null, reason: ticket?.reason ?? undefined, costUsd };
    await objects.unpack(await Objects.of(there.checkout).pack([ticket.evidence.commit], [parent]));
    return { evidence: ticket.evidence, costUsd };
  } finally {
    await connection.close();
    await removeFolder(scratch);
  }
}

/** No hub, channel or MCP server is used, and no credential, since each could show the Worker the real change. */
function configurationFor({
  configuration,
  approvals,
  model,
  commands,
}: CheckOptions & { model: string; commands: ProjectCommands }): Configuration {
  const { device } = configuration;
  const hosts = [
    ...device.sandbox.hosts,
    ...approvals.flatMap(({ kind, subject }) => (kind === "host" ? subject : [])),
  ];
  return {
    ...configuration,
    model: model === configuration.workerModel ? configuration.model : named(configuration.model, model),
    device: { ...device, ...commands, credentials: {}, sandbox: { ...device.sandbox, hosts } },
    mcpServers: {},
    channels: undefined,
    hubs: {},
  };
}
