import * as vscode from "vscode";
import { findHostedProvider } from "../../adapters/model/providers";
import {
  listOverridingVariables,
  MIN_USEFUL_WINDOW_TOKENS,
  type ModelChoices,
  type ModelTestResult,
  testModelChoices,
  toModelSettings,
} from "../../client/model-set-up/choices";
import {
  askForModels,
  type KeyQuestion,
  OTHER_PROVIDER,
  type SetUpFrontEnd,
} from "../../client/model-set-up/questions";
import { createModelSetUpWording } from "../../client/text/model-set-up";
import { readVariable } from "../../config/environment";
import { apiKeyStorageKey, type EditorConfiguration, readEditorSettings, saveSetting } from "../settings/configuration";
import { showInfo, showWarning } from "../ui/dialogs";
import { InputForm, validateNotEmpty } from "../ui/input-form";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import { createEditorModel, getEditorModelName, listEditorModels, toAbortSignal } from "./editor-model";

const form = new InputForm(t("Set Up Model"));
const words = createModelSetUpWording(t);

/** Asks for the providers and their models, tests them, and only then saves. Start Again offers the `last` answers. */
export async function setUpModel(configuration: EditorConfiguration, last?: ModelChoices): Promise<void> {
  const frontEnd = createFrontEnd(configuration.secrets);
  const choices = await askForModels(frontEnd, last);
  const [result, isCancelled] = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: words.testing, cancellable: true },
    async (_, token) => {
      const tested = await testModelChoices(choices, frontEnd.current, createEditorModel, toAbortSignal(token));
      return [tested, token.isCancellationRequested] as const;
    },
  );
  if (result.problem ?? isCancelled) {
    const buttons = [t("Start Again"), t("Save Anyway")];
    const failure = t("The test call failed. {0}", sanitizeLine(result.problem ?? "", 600));
    const pressed = await (isCancelled
      ? vscode.window.showInformationMessage(t("The test call was cancelled, and nothing is saved."), ...buttons)
      : vscode.window.showErrorMessage(failure, ...buttons));
    if (pressed === t("Start Again")) return setUpModel(configuration, choices);
    if (!pressed) return;
  }
  await configuration.save(async () => {
    for (const { endpoint, key } of Object.values(choices))
      if (endpoint) await configuration.setSecret(apiKeyStorageKey(endpoint.baseUrl), key);
    const values = toModelSettings(choices, readEditorSettings()["superagent.model.endpoints"] ?? {});
    for (const [key, value] of Object.entries(values)) await saveSetting(key, value);
  });
  reportSaved(choices, result);
}

function reportSaved({ worker }: ModelChoices, { problem, windowTokens = Infinity }: ModelTestResult): void {
  const overrides = listOverridingVariables(process.env).join(", ");
  if (overrides)
    showWarning(
      t("The model is saved, but environment variables override it. Unset {0}, then restart VS Code.", overrides),
    );
  else if (windowTokens < MIN_USEFUL_WINDOW_TOKENS)
    showWarning(`${t("The model is saved.")} ${words.smallWindow(sanitizeLine(worker.model, 100), windowTokens)}`);
  else if (problem) showInfo(t("The model is saved."));
  else showInfo(t("The test call succeeded, and the model is saved. Superagent is ready."));
}

function createFrontEnd(secrets: vscode.SecretStorage): SetUpFrontEnd {
  return {
    words,
    env: process.env,
    current: readEditorSettings(),
    async pick(question, items) {
      const rows = items.map((item) => ({ label: sanitizeLine(item.label, 200), description: item.description, item }));
      return (await form.pick(question, rows, { matchOnDescription: true })).item;
    },
    ask: ({ prompt, value, validate }) =>
      form.ask({ prompt: sanitizeLine(prompt, 400), value, validateInput: (text) => validate(text.trim()) }),
    askForKey: (question) => askForKey(secrets, question),
    showProgress: async (title, work) =>
      vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, () => work),
    async listEditorModels(): Promise<string[]> {
      const models = await listEditorModels();
      if (models.length > 0) return models.map(getEditorModelName);
      showWarning(
        t("VS Code has no language model. Sign in to Copilot or another extension, or choose another provider."),
      );
      throw new vscode.CancellationError();
    },
  };
}

/** The box starts with the key that is already known for this origin, so that Enter keeps it. */
async function askForKey(
  secrets: vscode.SecretStorage,
  { baseUrl, provider, lastKey }: KeyQuestion,
): Promise<string | undefined> {
  const known = lastKey ?? (await secrets.get(apiKeyStorageKey(baseUrl)));
  const hosted = findHostedProvider(baseUrl);
  if (hosted) {
    const found = known ? undefined : readVariable(process.env, hosted.keyVariable);
    const description = found
      ? t("This is the key in {0}.", hosted.keyVariable)
      : t("Your API key for {0}.", hosted.label);
    return form.askSecret(description, known ?? found);
  }
  if (provider !== OTHER_PROVIDER) return known;
  const prompt = t("The endpoint's API key, or nothing if it needs none. The key is kept in VS Code's secret storage.");
  return (await form.ask({ prompt, password: true, value: known })) || undefined;
}

/** Asks for the name of another model of the providers that are set up, or else of one for the `agent`. */
export async function askForModel(title: string, agent: string | undefined): Promise<string | undefined> {
  const settings = readEditorSettings();
  if (settings["superagent.model.provider"] === "vscode" && !agent) {
    const withEndpoints = Object.keys(settings["superagent.model.endpoints"] ?? {});
    return vscode.window.showQuickPick([...(await listEditorModels()).map(getEditorModelName), ...withEndpoints], {
      title,
    });
  }
  const prompt = t("The name of the model that takes this ticket over");
  const placeHolder = agent ? undefined : String(settings["superagent.model.worker"]);
  return new InputForm(title).ask({ prompt, placeHolder, validateInput: validateNotEmpty });
}
