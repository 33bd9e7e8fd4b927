import { existsSync } from "node:fs";
import { editSettingsFile } from "../../adapters/disk/edit-settings";
import { EXIT_CODES, printToStderr } from "../../client/command-line/terminal";
import {
  listOverridingVariables,
  MIN_USEFUL_WINDOW_TOKENS,
  type ModelChoices,
  testModelChoices,
  toModelSettings,
} from "../../client/model-set-up/choices";
import { askForModels, type SetUpFrontEnd } from "../../client/model-set-up/questions";
import { createModelSetUpWording } from "../../client/text/model-set-up";
import { formatInEnglish } from "../../client/text/translate";
import { readVariable } from "../../config/environment";
import { createUnavailableModel } from "../../config/model";
import { type RawSettings, resolveSettings } from "../../config/settings";
import { getUserSettingsPath, readSettingsFile } from "../../config/settings-file";
import { UserError } from "../../lib/errors";
import type { CliHandler } from "../command";
import { askYesOrNo, isInteractive } from "../input";
import { printOutput } from "../output";
import { askText, pickItem } from "../prompts";
import { chooseFromFlags, listFromFlags, type ModelFlags } from "./model-flags";
import { findKey, getKeyVariable, ROUTER_KEY_VARIABLE } from "./model-keys";

const words = createModelSetUpWording(formatInEnglish);

export const handleSetUpModel: CliHandler<ModelFlags & { list?: boolean; force?: boolean }> = async (flags) => {
  const path = flags.config ?? getUserSettingsPath(process.env);
  const current = existsSync(path) ? await readSettingsFile(path) : {};
  const currentUrl = resolveSettings(current, process.env)["superagent.model.baseUrl"];
  if (flags.list) {
    printOutput(flags, await listFromFlags(flags, currentUrl, words));
    return EXIT_CODES.success;
  }
  const asks = flags.provider === undefined;
  if (asks && (!isInteractive() || (flags.api ?? flags.worker ?? flags.router ?? flags.routerProvider)))
    throw new UserError("Name a provider with --provider. `superagent set-up-model --list` shows them.");
  const choices = await (asks ? askForModels(createFrontEnd(current, currentUrl)) : chooseFromFlags(flags, currentUrl));

  printToStderr(words.testing, "dim");
  const noEditor = createUnavailableModel("VS Code's language models work only inside VS Code.");
  const { problem, windowTokens } = await testModelChoices(
    choices,
    current,
    () => noEditor,
    new AbortController().signal,
  );
  if (problem) printToStderr(`The test call failed. ${problem}`);
  const saves = !problem || flags.force === true || (asks && (await askYesOrNo("Save anyway?")));
  const variables = listKeyVariables(choices);
  const settings = toModelSettings(nameRouterKey(choices, variables), current["superagent.model.endpoints"] ?? {});
  if (saves) await editSettingsFile(path, settings);

  const overrides = listOverridingVariables(process.env).join(", ");
  const warnings = [
    ...(overrides ? [`Environment variables override the saved model. Unset ${overrides}.`] : []),
    ...(windowTokens && windowTokens < MIN_USEFUL_WINDOW_TOKENS
      ? [words.smallWindow(choices.worker.model, windowTokens)]
      : []),
  ];
  const text = saves
    ? [
        `Saved in ${path}: ${words.suggestedPair(choices.worker.model, choices.router.model)}.`,
        ...variables.map(describeKey),
        ...warnings,
      ]
    : ["Nothing is saved. Correct the cause, or add --force to save anyway."];
  const json = { saved: saves ? path : null, settings, keyVariables: variables, windowTokens, problem, warnings };
  printOutput(flags, { json, text: text.join("\n") });
  return saves ? EXIT_CODES.success : EXIT_CODES.usage;
};

function createFrontEnd(current: RawSettings, currentUrl: string): SetUpFrontEnd {
  return {
    words,
    env: process.env,
    current,
    pick: pickItem,
    ask: askText,
    askForKey: (question) => findKey(question, currentUrl, true),
    showProgress(title, work) {
      printToStderr(title, "dim");
      return work;
    },
  };
}

function listKeyVariables({ worker, router }: ModelChoices): string[] {
  const names = [worker, router].flatMap(({ endpoint, key }) =>
    endpoint && key ? getKeyVariable(endpoint.baseUrl, worker) : [],
  );
  return [...new Set(names)];
}

/** The other variables are found by their address, but this one must be named in the Router's endpoint. */
function nameRouterKey({ worker, router }: ModelChoices, variables: string[]): ModelChoices {
  if (!router.endpoint || !variables.includes(ROUTER_KEY_VARIABLE)) return { worker, router };
  return { worker, router: { ...router, endpoint: { ...router.endpoint, apiKey: `\${${ROUTER_KEY_VARIABLE}}` } } };
}

function describeKey(variable: string): string {
  return readVariable(process.env, variable)
    ? `Keys are never saved, so keep ${variable} exported.`
    : `Keys are never saved. Before the next command, run: export ${variable}=YOUR_KEY`;
}
