import { endPreviews, listPreviews } from "../../adapters/site/preview-files";
import type { ApiClient } from "../../api/methods";
import { type GlobalOptions, printToStderr } from "../../client/command-line/terminal";
import {
  findPreviewSubject,
  type OpenPreview,
  PREVIEW_IDLE_MINUTES,
  type PreviewSubject,
  runPreview,
} from "../../client/preview";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import type { CliHandler } from "../command";
import { findPathsFromFlags, loadCheckOptions, withConnection } from "../connect";
import { formatTicketCell, printOutput, toTableOutput } from "../output";

const OWN_BROWSER_WARNING =
  "The page runs what the Worker wrote. In your own browser it is outside the sandbox, and can reach any host.";

type PreviewFlags = GlobalOptions & { stop?: boolean; open: boolean };

export const handlePreview: CliHandler<PreviewFlags> = async (flags, id) => {
  if (flags.stop) return stopPreviews(flags, id);
  if (!id) return printPreviews(flags);
  // On one machine the connection is closed first, since it would keep a window from hosting the repository.
  const local = await withConnection(flags, "record", async (connection) => {
    const subject = await findPreviewSubject(connection, id);
    return connection.hub ? serveUntilEnded(flags, subject, connection).then(() => undefined) : subject;
  });
  if (local) await serveUntilEnded(flags, local);
};

async function serveUntilEnded(flags: PreviewFlags, subject: PreviewSubject, hub?: ApiClient): Promise<void> {
  const { ticket, commit } = subject;
  const announce = async ({ url, openInEmptyProfile }: OpenPreview): Promise<void> => {
    const opened = flags.open && (await openInEmptyProfile());
    printToStderr(opened ? "Opened in a browser with an empty profile." : OWN_BROWSER_WARNING);
    printToStderr(`Ctrl+C ends the preview. So do ${PREVIEW_IDLE_MINUTES} minutes with no request.`, "dim");
    printOutput(flags, { json: { ticket: ticket.id, commit, pid: process.pid, url, opened }, text: url });
  };
  const options = await loadCheckOptions(flags);
  printToStderr(`Starting the site of ticket ${shortId(ticket.id)}…`, "dim");
  const end = await runPreview(subject, { ...options, hub, onReady: (preview) => void announce(preview) });
  printToStderr(end === "idle" ? "The preview has ended, because it was idle." : "The preview has ended.");
}

async function printPreviews(flags: GlobalOptions): Promise<void> {
  const previews = await listPreviews((await findPathsFromFlags(flags)).store);
  const output = toTableOutput(previews, (preview) => ({ url: null, ...preview }), {
    TICKET: formatTicketCell,
    COMMIT: ({ commit }) => commit.slice(0, 8),
    PROCESS: ({ pid }) => String(pid),
    ADDRESS: ({ url }) => url ?? "starting",
  });
  printOutput(flags, output);
}

/** With no id, this ends them all. */
async function stopPreviews(flags: GlobalOptions, id: string): Promise<void> {
  const { store } = await findPathsFromFlags(flags);
  const stopped = (await listPreviews(store)).map(({ ticket }) => ticket).filter((ticket) => ticket.startsWith(id));
  if (id && stopped.length === 0)
    throw new UserError(`Ticket ${id} has no preview. \`superagent preview\` lists them.`);
  for (const ticket of stopped) await endPreviews(store, ticket);
  const lines = stopped.map((ticket) => `Ended the preview of ticket ${shortId(ticket)}.`);
  printOutput(flags, { json: { stopped }, text: lines.join("\n") || "There are none." });
}
