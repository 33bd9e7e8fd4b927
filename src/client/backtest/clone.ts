import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { removeFolder } from "../../adapters/disk/remove-folder";
import { copyIncludedFiles } from "../../adapters/git/included-files";
import { GitObjects } from "../../adapters/git/objects";
import { runGit } from "../../adapters/git/run-git";
import type { Configuration } from "../../config/configuration";
import { findRepositoryPaths } from "../../config/repository-paths";
import type { PastCommit } from "../../core/verification/backtest-cases";
import { withModelName } from "../../core/worker/role";
import { MAX_MESSAGE_LENGTH } from "../../domain/messages/trigger";
import { OWN_WORKER } from "../../domain/tickets/agent-choice";
import type { BacktestRun, Contender } from "../../domain/verification/backtest";
import type { ProjectCommands } from "../../domain/verification/request";
import { truncate } from "../../lib/text";
import { Connection } from "../connection";
import { followTrigger } from "../follow";
import type { LocalCheckOptions, LocalChecks } from "../local-checks";

export interface BacktestContext extends LocalCheckOptions, LocalChecks {
  commands: ProjectCommands;
}

/**
 * Gives a commit's message to a Worker, in a clone that ends at the commit's parent and has a store of its own. The
 * clone is removed afterwards, and only the result's git objects are kept.
 */
export async function runWorkerInClone(
  context: BacktestContext,
  { parent, message }: PastCommit,
  { model, agent }: Contender,
): Promise<Pick<BacktestRun, "evidence" | "reason" | "costUsd" | "estimatedUsd">> {
  const { paths, folder, objects, signal } = context;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const scratch = await mkdtemp(join(folder, "clone-"));
  const clone = join(scratch, "project");
  const format = await objects.runGit(["rev-parse", "--show-object-format"]);
  await runGit(scratch, ["init", `--object-format=${format}`, "--initial-branch=unborn", clone]);
  await runGit(clone, ["fetch", "--update-shallow", objects.commonDir, `${parent}:refs/heads/main`], { signal });
  await runGit(clone, ["switch", "main"]);
  await copyIncludedFiles(paths.checkout.root, clone, context.configuration.device.include);

  const configuration = isolateConfiguration(context, agent ? context.configuration.workerModel : model);
  const clonePaths = { ...(await findRepositoryPaths(clone, join(scratch, "stores"))), programs: paths.programs };
  const connection = new Connection(clonePaths, () => configuration, true);
  try {
    const text = truncate(message, MAX_MESSAGE_LENGTH);
    const trigger = await connection.send({ channel: "cli", text, agent: agent ?? OWN_WORKER });
    const [ticket] = (await followTrigger(connection, trigger.id, {}, signal)).tickets;
    signal.throwIfAborted();
    const { costUsd, estimatedUsd } = (await connection.call("status", {})).spend;
    if (ticket?.status !== "done" || !ticket.evidence)
      return { evidence: null, reason: ticket?.reason ?? undefined, costUsd, estimatedUsd };
    await objects.unpack(
      await GitObjects.forCheckout(clonePaths.checkout).createPack([ticket.evidence.commit], [parent]),
    );
    return { evidence: ticket.evidence, costUsd, estimatedUsd };
  } finally {
    await connection.close();
    await removeFolder(scratch);
  }
}

/** No hub, channel or MCP server is used, and no credential, since each could show the Worker the real change. */
function isolateConfiguration({ configuration, approvals, commands }: BacktestContext, model: string): Configuration {
  const { device } = configuration;
  const approvedHosts = approvals.flatMap(({ kind, subject }) => (kind === "host" ? subject : []));
  const sandbox = { ...device.sandbox, hosts: [...device.sandbox.hosts, ...approvedHosts] };
  return {
    ...configuration,
    model: model === configuration.workerModel ? configuration.model : withModelName(configuration.model, model),
    device: { ...device, ...commands, credentials: {}, sandbox },
    mcpServers: {},
    channels: undefined,
    hubs: {},
    machineDayUsd: null,
  };
}
