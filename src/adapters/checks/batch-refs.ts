import type { GitObjects } from "../git/objects";

const REF_PREFIX = "refs/superagent/queue/";

/** Each ticket of a checked batch has a ref `refs/superagent/queue/TICKET` to the batch's commit. */
export async function addBatchRefs(objects: GitObjects, tickets: string[], commit: string): Promise<void> {
  await deleteBatchRefs(objects, tickets);
  const input = tickets.map((ticket) => `update ${REF_PREFIX}${ticket} ${commit}\n`).join("");
  await objects.runGit(["update-ref", "--stdin"], { input });
}

/** A batch's commit has the changes of all its tickets, so the refs of the others go too. */
export async function deleteBatchRefs(objects: GitObjects, tickets: string[]): Promise<void> {
  const listing = await objects.runGit(["for-each-ref", "--format=%(objectname) %(refname)", REF_PREFIX]);
  const refs = [...listing.matchAll(/^(\w+) (.+)$/gm)].map(([, commit, ref = ""]) => ({ commit, ref }));
  const batches = refs.filter(({ ref }) => tickets.includes(ref.slice(REF_PREFIX.length))).map(({ commit }) => commit);
  const input = refs.flatMap(({ commit, ref }) => (batches.includes(commit) ? `delete ${ref}\n` : [])).join("");
  if (input) await objects.runGit(["update-ref", "--stdin"], { input });
}
