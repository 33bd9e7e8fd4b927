import * as vscode from "vscode";
import { DEEPSEEK_URL } from "../../adapters/model/endpoint";
import { readVariable } from "../../config/environment";
import { createEndpointModel, testModelConnection } from "../../config/model";
import { Settings } from "../../config/settings";
import { describeZodError } from "../../lib/errors";
import { BaseUrl } from "../../lib/url";
import { apiKeyStorageKey, type EditorConfiguration, readEditorSettings } from "../settings/configuration";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import { createEditorModel, getEditorModelName, listEditorModels, toAbortSignal } from "./editor-model";

const TITLE = t("Set Up Model");
const OVERRIDING_VARIABLES = ["SUPERAGENT_BASE_URL", "SUPERAGENT_ROUTER_MODEL", "SUPERAGENT_WORKER_MODEL"];
const MODEL_SETTING_KEYS = [
  "superagent.model.provider",
  "superagent.model.baseUrl",
  "superagent.model.router",
  "superagent.model.worker",
] as const;

interface ModelSetUpChoice {
  values: Partial<Pick<Settings, (typeof MODEL_SETTING_KEYS)[number]>>;
  apiKey?: string;
}

interface ModelSetUpAnswers extends ModelSetUpChoice {
  provider: string;
}

/** Asks for a provider and its key, makes a test call, and only then saves. Start Again offers the `last` answers. */
export async function setUpModel(configuration: EditorConfiguration, last?: ModelSetUpAnswers): Promise<void> {
  const providers = [
    {
      label: "DeepSeek",
      detail: t("Uses deepseek-flash for routing and deepseek-v4-pro for tickets. Needs an API key."),
      ask: askForDeepSeek,
    },
    {
      label: t("Another OpenAI-compatible endpoint"),
      detail: t("OpenAI, OpenRouter, Ollama, llama.cpp, vLLM. With or without a key."),
      ask: askForEndpoint,
    },
    {
      label: t("VS Code's language models"),
      detail: t("Models that another extension provides, such as Copilot's. Needs no key."),
      ask: askForEditorModels,
    },
  ];
  const provider = await vscode.window.showQuickPick(
    moveToFront(providers, ({ label }) => label === last?.provider),
    { title: TITLE, placeHolder: t("Choose a model provider"), ignoreFocusOut: true },
  );
  const choice = await provider?.ask(provider.label === last?.provider ? last : undefined);
  if (!provider || !choice) return;
  const settings = Settings.parse(choice.values);
  const usesEndpoint = settings["superagent.model.provider"] === "endpoint";
  const { problem, cancelled } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: t("Making a test call…"), cancellable: true },
    async (_progress, token) => {
      const model = usesEndpoint ? createEndpointModel(settings, choice.apiKey) : createEditorModel(settings);
      return {
        problem: await testModelConnection(model, toAbortSignal(token)),
        cancelled: token.isCancellationRequested,
      };
    },
  );
  if (problem ?? cancelled) {
    const ways = [t("Start Again"), t("Save Anyway")];
    const next = await (cancelled
      ? vscode.window.showInformationMessage(t("The test call was cancelled, and nothing is saved."), ...ways)
      : vscode.window.showErrorMessage(t("The test call failed. {0}", sanitizeLine(problem ?? "", 600)), ...ways));
    if (next === t("Start Again")) return setUpModel(configuration, { ...choice, provider: provider.label });
    if (!next) return;
  }

  await configuration.save(async () => {
    const secret = apiKeyStorageKey(settings["superagent.model.baseUrl"]);
    if (usesEndpoint)
      await (choice.apiKey ? configuration.secrets.store(secret, choice.apiKey) : configuration.secrets.delete(secret));
    for (const key of MODEL_SETTING_KEYS)
      await vscode.workspace.getConfiguration().update(key, choice.values[key], vscode.ConfigurationTarget.Global);
  });
  const overrides = OVERRIDING_VARIABLES.filter((name) => readVariable(process.env, name));
  if (overrides.length > 0)
    void vscode.window.showWarningMessage(
      t(
        "The model is saved, but environment variables override it. Unset {0}, then restart VS Code.",
        overrides.join(", "),
      ),
    );
  else
    void vscode.window.showInformationMessage(
      problem ? t("The model is saved.") : t("The test call succeeded, and the model is saved. Superagent is ready."),
    );
}

/** The name of a model of the provider that is set up. */
export async function askForModel(): Promise<string | undefined> {
  const settings = readEditorSettings();
  const title = t("Retry with Another Model");
  if (settings["superagent.model.provider"] === "vscode")
    return vscode.window.showQuickPick((await listEditorModels()).map(getEditorModelName), { title });
  const prompt = t("The name of the model that takes this ticket over");
  return askText({
    title,
    prompt,
    placeHolder: String(settings["superagent.model.worker"]),
    validateInput: validateNotEmpty,
  });
}

async function askForDeepSeek(last?: ModelSetUpChoice): Promise<ModelSetUpChoice | undefined> {
  const apiKey = await askText({
    prompt: t("Your API key from platform.deepseek.com. It is kept in VS Code's secret storage."),
    password: true,
    value: last?.apiKey,
    validateInput: validateNotEmpty,
  });
  return apiKey === undefined ? undefined : { values: {}, apiKey };
}

async function askForEndpoint(last?: ModelSetUpChoice): Promise<ModelSetUpChoice | undefined> {
  const known: Record<string, unknown> = last?.values ?? readEditorSettings();
  const custom = last !== undefined || known["superagent.model.baseUrl"] !== DEEPSEEK_URL;
  const before = (key: keyof Settings): string | undefined => (custom ? String(known[key]) : undefined);
  const baseUrl = await askText({
    prompt: t("The endpoint's address, without /chat/completions"),
    placeHolder: "http://localhost:11434/v1",
    value: before("superagent.model.baseUrl"),
    validateInput(text): string | undefined {
      const { error } = BaseUrl.safeParse(text);
      return error && t("This address is not valid: {0}.", describeZodError(error));
    },
  });
  if (baseUrl === undefined) return undefined;
  // A key that was typed for one server is not offered for another.
  const lastUrl = last?.values["superagent.model.baseUrl"];
  const isSameServer = lastUrl !== undefined && apiKeyStorageKey(lastUrl) === apiKeyStorageKey(baseUrl);
  const apiKey = await askText({
    prompt: t(
      "The endpoint's API key. Leave this empty if it needs none. The key is kept in VS Code's secret storage.",
    ),
    password: true,
    value: isSameServer ? last?.apiKey : undefined,
  });
  if (apiKey === undefined) return undefined;
  const worker = await askText({
    prompt: t("The model that does the work: a strong one that can call tools"),
    value: before("superagent.model.worker"),
    validateInput: validateNotEmpty,
  });
  if (worker === undefined) return undefined;
  const router = await askText({
    prompt: t("The model that routes messages: a cheap, fast one"),
    value:
      last && before("superagent.model.router") !== before("superagent.model.worker")
        ? before("superagent.model.router")
        : worker,
    validateInput: validateNotEmpty,
  });
  if (router === undefined) return undefined;
  return {
    values: {
      "superagent.model.baseUrl": baseUrl,
      "superagent.model.worker": worker,
      "superagent.model.router": router,
    },
    apiKey: apiKey || undefined,
  };
}

async function askForEditorModels(last?: ModelSetUpChoice): Promise<ModelSetUpChoice | undefined> {
  const items = (await listEditorModels()).map((model) => ({
    label: model.name,
    description: getEditorModelName(model),
  }));
  if (items.length === 0) {
    void vscode.window.showWarningMessage(
      t(
        "VS Code has no language model. Sign in to Copilot or install an extension that provides one, or choose another provider.",
      ),
    );
    return undefined;
  }
  const pick = async (placeHolder: string, before: string | undefined): Promise<string | undefined> =>
    (
      await vscode.window.showQuickPick(
        moveToFront(items, ({ description }) => description === before),
        {
          title: TITLE,
          placeHolder,
          ignoreFocusOut: true,
          matchOnDescription: true,
        },
      )
    )?.description;
  const worker = await pick(t("The model that does the work: a strong one"), last?.values["superagent.model.worker"]);
  const router =
    worker &&
    (await pick(t("The model that routes messages: a cheap, fast one"), last?.values["superagent.model.router"]));
  return router
    ? {
        values: {
          "superagent.model.provider": "vscode",
          "superagent.model.worker": worker,
          "superagent.model.router": router,
        },
      }
    : undefined;
}

/** A quick pick starts on its first item. */
function moveToFront<T>(items: T[], isFirst: (item: T) => boolean): T[] {
  return items.toSorted((a, b) => Number(isFirst(b)) - Number(isFirst(a)));
}

async function askText(options: vscode.InputBoxOptions): Promise<string | undefined> {
  return (await vscode.window.showInputBox({ title: TITLE, ignoreFocusOut: true, ...options }))?.trim();
}

function validateNotEmpty(text: string): string | undefined {
  return text.trim() ? undefined : t("This cannot be empty.");
}
