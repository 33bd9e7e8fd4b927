import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";

/** Git's words for why a remote could not be read or pushed to, as a cause and a way out. */
export function explainRemoteFailure(name: string, remotes: string[], pushing: boolean, output: string): UserError {
  if (!remotes.includes(name))
    return new UserError(
      `This repository has no git remote named "${name}". Add it with \`git remote add\`, or name another as "remote" in superagent.channels.`,
    );
  const lines = output.replace(/^git \S+ failed[^:]*: ?/, "").split("\n");
  const said = lines
    .filter(
      (line) =>
        !/^(hint:|To |Please make sure|and the repository|error: failed to push)|Could not read from/.test(line),
    )
    .map((line) =>
      line
        .replace(/^(fatal|error|remote): */, "")
        .trim()
        .replace(/\.$/, ""),
    )
    .filter(Boolean);
  const cause = toOneLine(said.join("; ").replace(/\/\/[^/\s]*@/g, "//"), 300);
  return new UserError(
    `The git remote "${name}" ${pushing ? "did not take the push" : "could not be read"} (${cause}). Check its address, the network, and that git on this machine may ${pushing ? "push to" : "fetch from"} it without asking.`,
  );
}
