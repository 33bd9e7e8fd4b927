import * as vscode from "vscode";
import { DEEPSEEK_URL } from "../../adapters/model/endpoint";
import { readVariable } from "../../config/environment";
import { createEndpointModel, testModelConnection } from "../../config/model";
import { Settings } from "../../config/settings";
import { BaseUrl } from "../../lib/url";
import { apiKeyStorageKey, type EditorConfiguration, readEditorSettings, saveSetting } from "../settings/configuration";
import { showInfo, showWarning, validateWith } from "../ui/dialogs";
import { InputForm, validateNotEmpty } from "../ui/input-form";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import { createEditorModel, getEditorModelName, listEditorModels, toAbortSignal } from "./editor-model";

const OVERRIDING_VARIABLES = [
  "SUPERAGENT_BASE_URL",
  "SUPERAGENT_MODEL_API",
  "SUPERAGENT_ROUTER_MODEL",
  "SUPERAGENT_WORKER_MODEL",
];
const MODEL_SETTING_KEYS = [
  "superagent.model.provider",
  "superagent.model.baseUrl",
  "superagent.model.api",
  "superagent.model.router",
  "superagent.model.worker",
] as const;

interface ModelAnswers {
  values: Partial<Pick<Settings, (typeof MODEL_SETTING_KEYS)[number]>>;
  apiKey?: string;
  /** The label of the provider that was picked. */
  provider?: string;
}

const form = new InputForm(t("Set Up Model"));

/** Asks for a provider and its key, makes a test call, and only then saves. Start Again offers the `last` answers. */
export async function setUpModel(configuration: EditorConfiguration, last?: ModelAnswers): Promise<void> {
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
  const isLast = ({ label }: vscode.QuickPickItem): boolean => label === last?.provider;
  const provider = await form.pick(t("Choose a model provider"), moveToFront(providers, isLast));
  const answers = await provider.ask(isLast(provider) ? last : undefined);
  const settings = Settings.parse(answers.values);
  const usesEndpoint = settings["superagent.model.provider"] === "endpoint";
  const model = usesEndpoint ? createEndpointModel(settings, answers.apiKey) : createEditorModel(settings);
  const [problem, isCancelled] = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: t("Making a test call…"), cancellable: true },
    async (_, token) =>
      [await testModelConnection(model, toAbortSignal(token)), token.isCancellationRequested] as const,
  );
  if (problem ?? isCancelled) {
    const buttons = [t("Start Again"), t("Save Anyway")];
    const pressed = await (isCancelled
      ? vscode.window.showInformationMessage(t("The test call was cancelled, and nothing is saved."), ...buttons)
      : vscode.window.showErrorMessage(t("The test call failed. {0}", sanitizeLine(problem ?? "", 600)), ...buttons));
    if (pressed === t("Start Again")) return setUpModel(configuration, { ...answers, provider: provider.label });
    if (!pressed) return;
  }

  await configuration.save(async () => {
    const storageKey = apiKeyStorageKey(settings["superagent.model.baseUrl"]);
    if (usesEndpoint) await configuration.setSecret(storageKey, answers.apiKey);
    for (const key of MODEL_SETTING_KEYS) await saveSetting(key, answers.values[key]);
  });
  const overrides = OVERRIDING_VARIABLES.filter((name) => readVariable(process.env, name)).join(", ");
  if (overrides)
    showWarning(
      t("The model is saved, but environment variables override it. Unset {0}, then restart VS Code.", overrides),
    );
  else if (problem) showInfo(t("The model is saved."));
  else showInfo(t("The test call succeeded, and the model is saved. Superagent is ready."));
}

/** Asks for the name of another model of the provider that is set up. */
export async function askForModel(): Promise<string | undefined> {
  const settings = readEditorSettings();
  const title = t("Retry with Another Model");
  if (settings["superagent.model.provider"] === "vscode")
    return vscode.window.showQuickPick((await listEditorModels()).map(getEditorModelName), { title });
  const prompt = t("The name of the model that takes this ticket over");
  const placeHolder = String(settings["superagent.model.worker"]);
  return new InputForm(title).ask({ prompt, placeHolder, validateInput: validateNotEmpty });
}

async function askForDeepSeek(last?: ModelAnswers): Promise<ModelAnswers> {
  return { values: {}, apiKey: await form.askSecret(t("Your API key from platform.deepseek.com."), last?.apiKey) };
}

async function askForEndpoint(last?: ModelAnswers): Promise<ModelAnswers> {
  const known: Record<string, unknown> = last?.values ?? readEditorSettings();
  const isCustom = last !== undefined || known["superagent.model.baseUrl"] !== DEEPSEEK_URL;
  const previous = (name: string): string | undefined =>
    isCustom ? String(known[`superagent.model.${name}`]) : undefined;
  const baseUrl = await form.ask({
    prompt: t("The endpoint's address, without /chat/completions"),
    placeHolder: "http://localhost:11434/v1",
    value: previous("baseUrl"),
    validateInput(text): string | undefined {
      const problem = validateWith(BaseUrl)(text);
      return problem && t("This address is not valid: {0}.", problem);
    },
  });
  // A key that was typed for one server is not offered for another.
  const lastUrl = last?.values["superagent.model.baseUrl"];
  const isSameServer = lastUrl !== undefined && apiKeyStorageKey(lastUrl) === apiKeyStorageKey(baseUrl);
  const prompt = t("The endpoint's API key, or nothing if it needs none. The key is kept in VS Code's secret storage.");
  const apiKey = await form.ask({ prompt, password: true, value: isSameServer ? last?.apiKey : undefined });
  const workerPrompt = t("The model that does the work: a strong one that can call tools");
  const worker = await form.askText(workerPrompt, previous("worker"));
  const suggestion = last && previous("router") !== previous("worker") ? previous("router") : worker;
  const router = await form.askText(t("The model that routes messages: a cheap, fast one"), suggestion);
  const models = { "superagent.model.worker": worker, "superagent.model.router": router };
  // An API that a person has named belongs to its address.
  const knownApi = Settings.shape["superagent.model.api"].safeParse(known["superagent.model.api"]).data;
  const api = baseUrl === known["superagent.model.baseUrl"] && knownApi !== "auto" ? knownApi : undefined;
  const values = { "superagent.model.baseUrl": baseUrl, "superagent.model.api": api, ...models };
  return { values, apiKey: apiKey || undefined };
}

async function askForEditorModels(last?: ModelAnswers): Promise<ModelAnswers> {
  const available = await listEditorModels();
  if (available.length === 0) {
    showWarning(
      t("VS Code has no language model. Sign in to Copilot or another extension, or choose another provider."),
    );
    throw new vscode.CancellationError();
  }
  const items = available.map((model) => ({ label: model.name, description: getEditorModelName(model) }));
  const pick = async (role: "worker" | "router", placeHolder: string): Promise<string> => {
    const sorted = moveToFront(items, ({ description }) => description === last?.values[`superagent.model.${role}`]);
    return (await form.pick(placeHolder, sorted, { matchOnDescription: true })).description;
  };
  const worker = await pick("worker", t("The model that does the work: a strong one"));
  const router = await pick("router", t("The model that routes messages: a cheap, fast one"));
  const models = { "superagent.model.worker": worker, "superagent.model.router": router };
  return { values: { "superagent.model.provider": "vscode", ...models } };
}

/** A quick pick starts on its first item. */
function moveToFront<T>(items: T[], isFirst: (item: T) => boolean): T[] {
  return items.toSorted((a, b) => Number(isFirst(b)) - Number(isFirst(a)));
}
