import { join } from "node:path";
import { Worktrees } from "../../adapters/device/worktrees";
import { GitObjects } from "../../adapters/git/objects";
import type { RepositoryPaths } from "../../config/repository-paths";
import { assertPatchHasNoSecrets } from "../../domain/merging/secret-check";
import { maskRunningOutput } from "../../domain/sessions/running-output";
import { UserError } from "../../lib/errors";
import type { RemoteRepository } from "../../ports/remote";
import type { WorktreeHost } from "../../ports/worktree-host";
import type { hubToDevice } from "../protocol";
import type { RpcHandlers } from "../rpc";
import type { BatchHandlers } from "./batch-handlers";
import type { DeviceRuns } from "./runs";

interface DeviceHandlersDeps {
  paths: RepositoryPaths;
  device: WorktreeHost;
  runs: DeviceRuns;
  batchHandlers: BatchHandlers;
  /** The remote that this machine's settings name, even if the hub's settings name another. */
  remote: RemoteRepository;
  secrets: () => string[];
  assertAcceptsRequester: (requester: string) => Promise<void>;
}

const toBase64 = async (bytes: Promise<Buffer>): Promise<string> => (await bytes).toString("base64");

/** Answers the hub's calls about this device's tickets, files and git remote. */
export function createDeviceHandlers(deps: DeviceHandlersDeps): RpcHandlers<typeof hubToDevice> {
  const { paths, device, remote, secrets } = deps;
  const { branches } = device;
  const objects = GitObjects.forCheckout(paths.checkout);
  const worktrees = new Worktrees(paths.checkout, join(paths.store, "worktrees"));
  const commitsWithoutSecrets = new Set<string>();
  return {
    ...deps.batchHandlers,
    keepOnly: ({ runs }) => deps.runs.endAllExcept(runs),
    changes: ({ ticket }) => device.listChanges(ticket),
    printed: ({ ticket }) => device.getOutputMarker(ticket),
    output: async ({ ticket, offsets }) =>
      maskRunningOutput(await device.readRunningOutput(ticket, offsets), secrets()),
    save: ({ ticket }) => branches.commitWorktree(ticket),
    compare: (range) => branches.listChanges(range),
    patch: (range) => toBase64(branches.readPatch(range)),
    file: ({ side, path, ...range }) => toBase64(branches.readFile(range, side, path)),
    pack: ({ ticket, want, have }) => toBase64(branches.pack(ticket, want, have)),
    unpack: ({ ticket, pack }) => branches.unpack(ticket, Buffer.from(pack, "base64")),
    usage: () => branches.measureDiskUsage(),
    remove: ({ ticket, branch }) => branches.remove(ticket, branch),
    restore: ({ ticket }) => branches.restore(ticket),
    tip: ({ branch }) => branches.findBranchTip("", branch),
    clearCache: () => branches.clearCache(),

    recent: () => objects.listRecentCommits(),
    async branchOf({ ticket }) {
      const tip = await branches.commitWorktree(ticket);
      if (tip === undefined) return undefined;
      // Removing the worktree prevents later edits, which would be lost. It fails if the branch cannot hold a change.
      await branches.remove(ticket, "keep");
      return { tip, base: await worktrees.readBase(ticket) };
    },
    async adopt({ ticket, requester, base, tip }) {
      await deps.assertAcceptsRequester(requester);
      const localTip = await branches.commitWorktree(ticket);
      // A clone that has come back under another device's name may have later work than the hub's copy.
      if (localTip !== undefined && localTip !== tip && (await objects.containsCommits(localTip, [tip])))
        return worktrees.adopt(ticket, await worktrees.readBase(ticket), localTip);
      if (localTip !== undefined && !(await objects.containsCommits(tip, [localTip])))
        throw new UserError("The new device has other work on this ticket, which would be lost. Choose another.");
      await branches.remove(ticket, "keep");
      return worktrees.adopt(ticket, base, tip);
    },

    start: () => remote.fetchDefaultBranch(),
    lastKnown: () => remote.getLastKnownDefaultBranch(),
    fetch: ({ ref }) => remote.fetch(ref),
    contains: ({ descendant, commit }) => remote.contains(descendant, commit),
    async commit(request): Promise<string> {
      // The hub cannot look for this machine's secrets, since it never learns them.
      await device.readSecrets();
      const patch = await objects.runGit(["diff-tree", "--patch", ...request.parents.slice(-1), request.files]);
      assertPatchHasNoSecrets(patch, secrets());
      const commit = await remote.createCommit(request);
      commitsWithoutSecrets.add(commit);
      return commit;
    },
    async push({ commit, branch }): Promise<void> {
      if (!commitsWithoutSecrets.delete(commit))
        throw new UserError("A device pushes only what it has just committed itself.");
      const defaultBranch = (await remote.fetchDefaultBranch()).branch;
      if (branch === defaultBranch) throw new UserError("A device never pushes to the default branch.");
      await remote.push(commit, branch);
    },
  };
}
