import type { Translate } from "./translate";

type FixedText =
  | "chooseProvider"
  | "address"
  | "listing"
  | "listEmpty"
  | "chooseModels"
  | "otherModels"
  | "workerModel"
  | "routerModel"
  | "sameModel"
  | "sameProviderModel"
  | "otherProviderModel"
  | "typeName"
  | "nameTaken"
  | "empty"
  | "testing";

export interface ModelSetUpWording extends Record<FixedText, string> {
  otherAddress: { label: string; description: string };
  editorModels: { label: string; description: string };
  provider: (provider: { baseUrl: string; keyVariable?: string; isFound: boolean }) => string;
  invalidAddress: (problem: string) => string;
  listFailed: (problem: string) => string;
  suggestedPair: (worker: string, router: string) => string;
  smallWindow: (model: string, tokens: number) => string;
}

export function createModelSetUpWording(t: Translate): ModelSetUpWording {
  return {
    chooseProvider: t("Choose a model provider"),
    provider({ baseUrl, keyVariable, isFound }): string {
      if (keyVariable) return isFound ? t("Found a key in {0}", keyVariable) : t("Needs an API key");
      const { host } = new URL(baseUrl);
      return isFound ? t("Running at {0}", host) : t("Not found at {0}", host);
    },
    otherAddress: { label: t("Another address"), description: t("llama.cpp, vLLM, Azure OpenAI or a gateway") },
    editorModels: { label: t("VS Code's language models"), description: t("Such as Copilot's. Needs no key.") },
    address: t("The endpoint's address, without /chat/completions"),
    invalidAddress: (problem) => t("This address is not valid: {0}.", problem),
    listing: t("Listing the models…"),
    listFailed: (problem) => t("The models could not be listed ({0}), so type a name.", problem),
    listEmpty: t("The provider lists no model, so type a name."),
    chooseModels: t("Choose the models"),
    suggestedPair: (worker, router) => t("{0} for tickets, and {1} for routing", worker, router),
    otherModels: t("Other models…"),
    workerModel: t("The model that does the work: a strong one that can call tools"),
    routerModel: t("The model that routes messages: a cheap, fast one"),
    sameModel: t("The same model"),
    sameProviderModel: t("Another model of this provider…"),
    otherProviderModel: t("A model of another provider…"),
    typeName: t("Type a name…"),
    nameTaken: t("The Worker's model has this name, and one name cannot be at two providers."),
    empty: t("This cannot be empty."),
    testing: t("Making a test call…"),
    smallWindow: (model, tokens) =>
      t(
        "{0} has a window of only {1} tokens, which is too small for most tickets. Raise it on the server: OLLAMA_CONTEXT_LENGTH for Ollama, Context Length in LM Studio, or --ctx-size for llama.cpp.",
        model,
        tokens,
      ),
  };
}
