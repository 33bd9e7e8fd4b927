import { openAiModel } from "../adapters/model/openai-model";
import { type Model, ModelError } from "../domain/model";
import { messageOf } from "../domain/refusal";
import { toolSpec } from "../domain/tool";
import * as z from "zod";
import type { Settings } from "./settings";

/** What the runtime takes from the settings. It asks again whenever it needs one, so changes apply at once. */
export interface Configuration {
  maxWorkers: number;
  passThrough: boolean;
  model: Model;
}

export function configure(settings: Settings, model: Model): Configuration {
  return { maxWorkers: settings["superagent.maxWorkers"], passThrough: settings["superagent.passThrough"], model };
}

export function endpointModel(settings: Settings, apiKey: string | undefined): Model {
  return openAiModel({
    baseUrl: settings["superagent.model.baseUrl"],
    apiKey,
    models: { router: settings["superagent.model.router"], worker: settings["superagent.model.worker"] },
    prices: settings["superagent.model.prices"],
    idleTimeoutMs: settings["superagent.model.idleTimeoutSeconds"] * 1000,
  });
}

/** Makes work wait, with this notice. */
export function unavailableModel(problem: string): Model {
  return { problem: () => problem, complete: () => Promise.reject(new ModelError("setup", problem)) };
}

/** One small call for each role, with a tool, since some servers refuse tools. Returns what went wrong, if anything. */
export async function tryModel(model: Model, signal: AbortSignal): Promise<string | undefined> {
  const tools = [toolSpec("confirm", "Confirm that you can be reached.", z.object({}))];
  try {
    for (const role of ["router", "worker"] as const) {
      await model.complete({ role, tools, messages: [{ role: "user", text: "Call confirm." }] }, signal);
    }
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
