import type { GitObjects } from "../../adapters/git/objects";
import { assertPatchHasNoSecrets } from "../../domain/merging/secret-check";
import { maskRunningOutput } from "../../domain/sessions/running-output";
import { UserError } from "../../lib/errors";
import type { RemoteRepository } from "../../ports/remote";
import type { WorktreeHost } from "../../ports/worktree-host";
import type { hubToDevice } from "../protocol";
import type { RpcHandlers } from "../rpc";

export interface FileHandlersDeps {
  device: WorktreeHost;
  objects: GitObjects;
  /** The one that this machine's settings name, whatever the hub's do. */
  remote: RemoteRepository;
  secrets: () => string[];
}

/** What a hub may ask of a clone, apart from running a ticket in it. */
export function createFileHandlers({
  device,
  objects,
  remote,
  secrets,
}: FileHandlersDeps): Omit<RpcHandlers<typeof hubToDevice>, "keepOnly" | "recent" | "branchOf" | "adopt"> {
  const { branches } = device;
  /** The commits that have been searched for secrets. */
  const fit = new Set<string>();
  const base64 = async (bytes: Promise<Buffer>): Promise<string> => (await bytes).toString("base64");
  return {
    changes: ({ ticket }) => device.listChanges(ticket),
    printed: ({ ticket }) => device.getOutputMarker(ticket),
    output: async ({ ticket, offsets }) =>
      maskRunningOutput(await device.readRunningOutput(ticket, offsets), secrets()),
    save: ({ ticket }) => branches.commitWorktree(ticket),
    patch: (span) => base64(branches.readPatch(span)),
    file: ({ side, path, ...span }) => base64(branches.readFile(span, side, path)),
    pack: ({ ticket, want, have }) => base64(branches.pack(ticket, want, have)),
    unpack: ({ ticket, pack }) => branches.unpack(ticket, Buffer.from(pack, "base64")),
    usage: () => branches.measureDiskUsage(),
    remove: ({ ticket, branch }) => branches.remove(ticket, branch),
    restore: ({ ticket }) => branches.restore(ticket),
    tip: ({ branch }) => branches.findBranchTip("", branch),
    clearCache: () => branches.clearCache(),
    start: () => remote.fetchDefaultBranch(),
    lastKnown: () => remote.getLastKnownDefaultBranch(),
    fetch: ({ ref }) => remote.fetch(ref),
    contains: ({ descendant, commit }) => remote.contains(descendant, commit),
    async commit(what): Promise<string> {
      // The hub cannot look for this machine's secrets, since it never learns them.
      await device.readSecrets();
      assertPatchHasNoSecrets(
        await objects.runGit(["diff-tree", "--patch", ...what.parents.slice(-1), what.files]),
        secrets(),
      );
      const commit = await remote.createCommit(what);
      fit.add(commit);
      return commit;
    },
    async push({ commit, branch }): Promise<void> {
      if (!fit.delete(commit)) throw new UserError("A device pushes only what it has just committed itself.");
      if (branch === (await remote.fetchDefaultBranch()).branch)
        throw new UserError("A device never pushes to the default branch.");
      await remote.push(commit, branch);
    },
  };
}
