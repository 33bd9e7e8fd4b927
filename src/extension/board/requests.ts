import { join } from "node:path";
import * as vscode from "vscode";
import { readProjectCommands } from "../../adapters/project/saved-commands";
import type { BoardRequest } from "../../api/board";
import type { MethodInput, MethodName } from "../../api/methods";
import { previewLanding } from "../../client/landing";
import { sendPictureComment } from "../../client/picture-comment";
import { hasWorkOrNeeds } from "../../domain/repository-summary";
import { isStopped, type Ticket } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import type { AttentionRecorder } from "../review/attention";
import type { ReviewComments } from "../review/comments";
import { openReview } from "../review/diff";
import { queueUnlessCommented } from "../review/merge-queue";
import { openPictures } from "../review/pictures";
import { cancelLanding, landWithProgress } from "../review/ticket-actions";
import { setContextKey } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { pickTicket } from "../ui/pick-ticket";
import type { Connections } from "../window/connections";
import { listOtherRepositories } from "../window/other-repositories";
import { DraftFiles } from "./draft-files";
import { discardUnlessNeeded, type OpenedDiff } from "./inbox";

export interface BoardRequestDeps {
  connections: Connections;
  comments: ReviewComments;
  drafts: DraftFiles;
  openedDiff: OpenedDiff;
  attention: AttentionRecorder;
}

export async function handleBoardRequest(
  { connections, comments, drafts, openedDiff, attention }: BoardRequestDeps,
  request: Exclude<BoardRequest, { kind: "ready" }>,
): Promise<unknown> {
  switch (request.kind) {
    case "call":
      return connections.call(request.name as MethodName, request.input as MethodInput<MethodName>);
    case "send": {
      const { text, ticket, key, files = [], planFirst, after, specialist, agent } = request;
      const directive = ticket === undefined ? undefined : ({ action: "attach", ticket } as const);
      const connection = await connections.current();
      const uploads = await Promise.all(files.map((file) => drafts.read(file)));
      const options = { planFirst, after, specialist, agent };
      return connection.send({ channel: "editor", text, key, directive, uploads, ...options });
    }
    case "saveDraftFile":
      return drafts.save(request.base64);
    case "deleteDraftFile":
      return drafts.delete(request.id);
    case "selectRepository":
      return connections.select(request.root);
    case "listOtherRepositories":
      return connections.mode === "tour" ? [] : (await listOtherRepositories(connections)).filter(hasWorkOrNeeds);
    case "hasSite": {
      const { configuration, paths } = await connections.current();
      return (await readProjectCommands(configuration().device, paths.store)).site !== undefined;
    }
    case "previewLanding":
      return previewLanding(await connections.current(), request.ticket);
    case "land":
      return landWithProgress(await connections.current(), request.landing, comments);
    case "queue":
      return queueUnlessCommented(await connections.current(), request.landings, comments);
    case "cancelLanding":
      return cancelLanding(request.ticket);
    case "review":
      return openReview(connections, request, (title) => openedDiff.expect(title));
    case "openPictures":
      return openPictures(request.ticket, request.page);
    case "commentOnPicture":
      return sendPictureComment(await connections.current(), request.comment, { channel: "editor", t });
    case "discard":
      return discardUnlessNeeded(await connections.current(), request.ticket);
    case "inboxShown":
      return setContextKey("inboxIsShown", request.isShown);
    case "attention":
      return attention.noteOnBoard(request.ticket);
    case "openFile": {
      const { worktree } = await connections.call("ticket", { ticket: request.ticket });
      if (!worktree) throw new UserError(t("This ticket has no worktree."));
      return vscode.commands.executeCommand("vscode.open", vscode.Uri.file(join(worktree, request.path)));
    }
    case "pickTicket": {
      const { trigger, evaluation } = request;
      const { evaluations } = await connections.call("outcome", { trigger });
      // A ticket that this very evaluation stopped is eligible, because overruling the stop resumes it.
      const stoppedId = evaluations.find(({ id, action }) => id === evaluation && action === "stop")?.ticket;
      const isEligible = (ticket: Ticket): boolean =>
        (!isStopped(ticket) || ticket.id === stoppedId) && !ticket.closure;
      const ticket = await pickTicket(connections, t("Give the Message to a Ticket"), isEligible);
      return ticket && connections.call("place", { trigger, evaluation, placement: { action: "attach", ticket } });
    }
    case "command": {
      const command = request.command === "openFolder" ? "vscode.openFolder" : `superagent.${request.command}`;
      const done = vscode.commands.executeCommand(command, request.subject);
      // The page reads the outcome only of these two. Others can wait long for a person.
      return request.command === "cleanUp" || request.command === "undo" ? done : undefined;
    }
  }
}
