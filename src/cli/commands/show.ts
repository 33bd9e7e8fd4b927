import type { ApiClient } from "../../api/methods";
import { printJson, printToStderr } from "../../client/command-line/terminal";
import { describeResultSummary } from "../../client/text/result-lines";
import { stripControlCharacters } from "../../client/text/transcript";
import { getErrorMessage, UserError } from "../../lib/errors";
import type { CliApiHandler, CliHandler } from "../command";
import { withConnection } from "../connect";
import { pickFields, withIsoTime } from "../json";

export const handleShow: CliApiHandler = async ({ client }, ticket) => {
  const summary = await client.call("summary", { ticket });
  if (!summary) throw new UserError("This ticket has no result. `superagent tickets` shows how far it is.");
  const changes = await client.call("changesSinceSeen", { ticket }).catch((error: unknown) => {
    printToStderr(`What is new since you last looked cannot be shown. ${getErrorMessage(error)}`);
    return null;
  });
  await markSeen(client, ticket, summary.id);
  const { agent } = await client.call("ticket", { ticket });
  const json = {
    ...pickFields(summary, "ticket", "request", "summary", "files", "folded", "size", "risks", "evidence"),
    agent: agent ?? null,
    review: summary.review ?? null,
    start: summary.start ?? null,
    sinceSeen: changes && withIsoTime(pickFields(changes, "at", "files", "folded", "size")),
  };
  return { json, text: describeResultSummary(summary, changes, agent) };
};

export const handleDiff: CliHandler<{ sinceSeen?: boolean }> = (flags, ticket) =>
  withConnection(flags, "record", async (client) => {
    const changes = flags.sinceSeen ? await client.call("changesSinceSeen", { ticket }) : null;
    const results = await client.call("results", { ticket });
    const result = changes ? results.find(({ id }) => id === changes.result) : results.at(-1);
    const bytes = Buffer.from(
      await client.call("patch", { ticket, result: result?.id, since: changes?.since }),
      "base64",
    );
    const patch = bytes.toString();
    const files = changes ? [...changes.files, ...changes.folded] : result?.files;
    const since = results.find(({ id }) => id === changes?.since)?.evidence.commit;
    if (flags.sinceSeen && !changes) printToStderr("You have looked at no earlier result, so all of this one is new.");
    else if (changes && !patch) printToStderr("These are the same changes as when you last looked.");
    if (flags.json) printJson({ ticket: result?.ticket, commit: result?.evidence.commit, since, files, patch });
    // A pipe gets the exact bytes, so that `git apply` accepts them.
    else process.stdout.write(process.stdout.isTTY ? stripControlCharacters(patch) : bytes);
    if (result) await markSeen(client, ticket, result.id);
  });

/** Reading a result must work even where nothing can be recorded, as on a full disk. */
async function markSeen(client: ApiClient, ticket: string, result: number): Promise<void> {
  await client.call("markSeen", { ticket, result }).catch((error: unknown) => {
    printToStderr(`It could not be recorded that you have seen this result. ${getErrorMessage(error)}`);
  });
}
