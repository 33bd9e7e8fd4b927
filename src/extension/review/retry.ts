import * as vscode from "vscode";
import type { Connection } from "../../client/connection";
import { listUsableAgents, OWN_WORKER } from "../../domain/tickets/agent-choice";
import { askForModel } from "../model/set-up-model";
import { t } from "../ui/l10n";

/** Asks which agent or model takes a ticket over. Where there is no agent to choose, asks only for the model. */
export async function askToRetry(connection: Connection, ticket: string): Promise<void> {
  const title = t("Retry with Another Agent or Model");
  const { agent: current } = await connection.call("ticket", { ticket });
  const outside = listUsableAgents(await connection.call("agents", {}));
  const agents = [{ name: OWN_WORKER, label: t("Superagent's own Worker") }, ...outside].map(({ name, label }) => ({
    agent: name,
    label,
    description: name === (current ?? OWN_WORKER) ? t("has this ticket now") : undefined,
  }));
  const otherModel = { agent: undefined, label: t("Another Model…") };
  const placeHolder = t("The one that you choose gets the request, the messages and the work so far");
  const picked =
    outside.length > 0 || current
      ? await vscode.window.showQuickPick([...agents, otherModel], { title, placeHolder })
      : otherModel;
  if (!picked) return;
  const { agent } = picked;
  const model = agent ? undefined : await askForModel(title, current);
  if (agent ?? model) await connection.call("resume", { ticket, agent, model });
}
