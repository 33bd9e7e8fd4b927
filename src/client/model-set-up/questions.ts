import { listModels, suggestModel } from "../../adapters/model/list-models";
import { findHostedProvider, isSameOrigin } from "../../adapters/model/providers";
import { type EndpointSetting, type RawSettings, Settings } from "../../config/settings";
import { getErrorMessage } from "../../lib/errors";
import { BaseUrl } from "../../lib/base-url";
import type { ModelSetUpWording } from "../text/model-set-up";
import type { ModelChoice, ModelChoices, ModelSource } from "./choices";
import { detectProviders } from "./providers";

export const LIST_TIMEOUT_MS = 10_000;
export const OTHER_PROVIDER = "other";
const EDITOR_PROVIDER = "vscode";

export interface PickItem {
  label: string;
  description?: string;
}

export interface TextQuestion {
  prompt: string;
  value?: string;
  /** Returns what is wrong with an answer, if anything is. */
  validate: (text: string) => string | undefined;
}

export interface KeyQuestion {
  baseUrl: string;
  provider: string;
  /** The Worker's source, if the question is about the Router's. */
  worker?: ModelSource;
  /** The key that was given for this origin before. */
  lastKey?: string;
}

/** What the editor and the terminal each do in their own way. A question throws if the person cancels it. */
export interface SetUpFrontEnd {
  words: ModelSetUpWording;
  env: NodeJS.ProcessEnv;
  /** The settings as they are now, which may be wrong. */
  current: RawSettings;
  pick<T extends PickItem>(question: string, items: T[]): Promise<T>;
  ask(question: TextQuestion): Promise<string>;
  askForKey(question: KeyQuestion): Promise<string | undefined>;
  showProgress<T>(title: string, work: Promise<T>): Promise<T>;
  listEditorModels?: () => Promise<string[]>;
}

interface ModelListing {
  names: string[];
  /** Why there is no list. */
  problem?: string;
}

/** Asks for the Worker's provider and model, and then for the Router's. The `last` answers are offered first. */
export async function askForModels(ui: SetUpFrontEnd, last?: ModelChoices): Promise<ModelChoices> {
  const source = await askForSource(ui, last?.worker);
  const listing = await readListing(ui, source);
  const [worker, router] = (["worker", "router"] as const).map(
    (role) => source.endpoint && suggestModel(listing.names, source.endpoint.baseUrl, role),
  );
  if (worker && router) {
    const pair = { label: ui.words.suggestedPair(worker, router) };
    if ((await ui.pick(ui.words.chooseModels, [pair, { label: ui.words.otherModels }])) === pair)
      return { worker: { ...source, model: worker }, router: { ...source, model: router } };
  }
  const model = await askForModel(ui, ui.words.workerModel, listing, last?.worker.model ?? worker);
  return { worker: { ...source, model }, router: await askForRouter(ui, { ...source, model }, listing, last?.router) };
}

async function askForRouter(
  ui: SetUpFrontEnd,
  worker: ModelChoice,
  workerListing: ModelListing,
  last?: ModelChoice,
): Promise<ModelChoice> {
  const { words } = ui;
  const same = { label: words.sameModel, description: worker.model };
  const elsewhere = { label: words.otherProviderModel };
  const picked = await ui.pick<PickItem>(words.routerModel, [same, { label: words.sameProviderModel }, elsewhere]);
  if (picked === same) return worker;
  const source = picked === elsewhere ? await askForSource(ui, last, worker) : worker;
  const listing = picked === elsewhere ? await readListing(ui, source) : workerListing;
  const suggested = source.endpoint && suggestModel(listing.names, source.endpoint.baseUrl, "router");
  // A name stands for one model at one provider.
  const taken = picked === elsewhere ? worker.model : undefined;
  return { ...source, model: await askForModel(ui, words.routerModel, listing, last?.model ?? suggested, taken) };
}

async function askForSource(ui: SetUpFrontEnd, last?: ModelSource, worker?: ModelSource): Promise<ModelSource> {
  const { words } = ui;
  const items: (PickItem & { id: string; baseUrl?: string })[] = [
    ...(await detectProviders(ui.env)).map((provider) => ({ ...provider, description: words.provider(provider) })),
    { id: OTHER_PROVIDER, ...words.otherAddress },
    ...(ui.listEditorModels ? [{ id: EDITOR_PROVIDER, ...words.editorModels }] : []),
  ];
  const picked = await ui.pick(
    words.chooseProvider,
    moveToFront(items, ({ id }) => id === last?.provider),
  );
  const provider = picked.id;
  if (provider === EDITOR_PROVIDER) return { provider };
  const endpoint = picked.baseUrl ? { baseUrl: picked.baseUrl, api: "auto" as const } : await askForEndpoint(ui, last);
  const { baseUrl } = endpoint;
  // A key that was typed for one server is not offered for another.
  const lastKey = [worker, last].find((one) => one?.endpoint && isSameOrigin(one.endpoint.baseUrl, baseUrl))?.key;
  return { provider, endpoint, key: await ui.askForKey({ baseUrl, provider, worker, lastKey }) };
}

async function askForEndpoint(ui: SetUpFrontEnd, last?: ModelSource): Promise<EndpointSetting> {
  const { words, current } = ui;
  const currentUrl = BaseUrl.safeParse(current["superagent.model.baseUrl"]).data;
  const offered = [last?.endpoint?.baseUrl, currentUrl].find((url) => url && !findHostedProvider(url));
  const validate = (text: string): string | undefined => {
    const problem = BaseUrl.safeParse(text).error?.issues[0]?.message;
    return problem && words.invalidAddress(problem);
  };
  const baseUrl = await ui.ask({ prompt: words.address, value: offered, validate });
  // An API that a person has named belongs to its address.
  const namedApi = baseUrl === currentUrl ? current["superagent.model.api"] : undefined;
  return { baseUrl, api: Settings.shape["superagent.model.api"].catch("auto").parse(namedApi) };
}

async function readListing(ui: SetUpFrontEnd, { endpoint, key }: ModelSource): Promise<ModelListing> {
  if (!endpoint) return { names: (await ui.listEditorModels?.()) ?? [] };
  const listing = listModels({ ...endpoint, apiKey: key }, AbortSignal.timeout(LIST_TIMEOUT_MS));
  return ui.showProgress(ui.words.listing, listing).then(
    (names) => ({ names }),
    (error: unknown) => ({ names: [], problem: getErrorMessage(error) }),
  );
}

async function askForModel(
  ui: SetUpFrontEnd,
  question: string,
  { names, problem }: ModelListing,
  preferred?: string,
  taken?: string,
): Promise<string> {
  const { words } = ui;
  const listed = moveToFront(names, (name) => name === preferred).filter((name) => name !== taken);
  if (listed.length > 0) {
    const typeName = { label: words.typeName };
    const picked = await ui.pick(question, [...listed.map((label) => ({ label })), typeName]);
    if (picked !== typeName) return picked.label;
  }
  const validate = (text: string): string | undefined => {
    if (text === taken) return words.nameTaken;
    return text ? undefined : words.empty;
  };
  const note = problem ? words.listFailed(problem) : words.listEmpty;
  return ui.ask({ prompt: names.length > 0 ? question : `${note} ${question}`, value: preferred, validate });
}

/** A list starts on its first item. */
function moveToFront<T>(items: T[], isFirst: (item: T) => boolean): T[] {
  return items.toSorted((a, b) => Number(isFirst(b)) - Number(isFirst(a)));
}
