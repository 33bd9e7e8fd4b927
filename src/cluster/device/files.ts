import type { Objects } from "../../adapters/device/objects";
import type { Holder } from "../../domain/device";
import type { Remote } from "../../domain/forge";
import { Refusal } from "../../domain/refusal";
import { maskOutput } from "../../domain/running-output";
import { refuseSecrets } from "../../domain/secrets";
import type { Answers } from "../methods";
import type { toDevice } from "../protocol";

export interface FilesParts {
  device: Holder;
  objects: Objects;
  /** The one that this machine's settings name, whatever the hub's do. */
  remote: Remote;
  secrets: () => string[];
}

/** What a hub may ask of a clone, apart from running a ticket in it. */
export function fileAnswers({
  device,
  objects,
  remote,
  secrets,
}: FilesParts): Omit<Answers<typeof toDevice>, "keepOnly" | "recent" | "branchOf" | "adopt"> {
  const { branches } = device;
  /** The commits that have been searched for secrets. */
  const fit = new Set<string>();
  const base64 = async (bytes: Promise<Buffer>): Promise<string> => (await bytes).toString("base64");
  return {
    changes: ({ ticket }) => device.changes(ticket),
    printed: ({ ticket }) => device.printed(ticket),
    output: async ({ ticket, offsets }) => maskOutput(await device.output(ticket, offsets), secrets()),
    save: ({ ticket }) => branches.save(ticket),
    patch: (span) => base64(branches.patch(span)),
    file: ({ side, path, ...span }) => base64(branches.file(span, side, path)),
    pack: ({ ticket, want, have }) => base64(branches.pack(ticket, want, have)),
    unpack: ({ ticket, pack }) => branches.unpack(ticket, Buffer.from(pack, "base64")),
    usage: () => branches.usage(),
    remove: ({ ticket, branch }) => branches.remove(ticket, branch),
    restore: ({ ticket }) => branches.restore(ticket),
    tip: ({ branch }) => branches.tip("", branch),
    clearCache: () => branches.clearCache(),
    start: () => remote.start(),
    lastKnown: () => remote.lastKnown(),
    fetch: ({ ref }) => remote.fetch(ref),
    contains: ({ descendant, commit }) => remote.contains(descendant, commit),
    async commit(what): Promise<string> {
      // The hub cannot look for this machine's secrets, since it never learns them.
      await device.readSecrets();
      refuseSecrets(await objects.git(["diff-tree", "--patch", ...what.parents.slice(-1), what.files]), secrets());
      const commit = await remote.commit(what);
      fit.add(commit);
      return commit;
    },
    async push({ commit, branch }): Promise<void> {
      if (!fit.delete(commit)) throw new Refusal("A device pushes only what it has just committed itself.");
      if (branch === (await remote.start()).branch) throw new Refusal("A device never pushes to the default branch.");
      await remote.push(commit, branch);
    },
  };
}
