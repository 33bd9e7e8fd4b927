import * as z from "zod";
import { createWireModel } from "../adapters/model/endpoint-model";
import { chooseFormat } from "../adapters/model/formats";
import { createToolSpec } from "../domain/sessions/tool-calls";
import { getErrorMessage } from "../lib/errors";
import { type Model, ModelError } from "../ports/model";
import type { Settings } from "./settings";

export function createEndpointModel(settings: Settings, apiKey: string | undefined): Model {
  const endpoint = {
    baseUrl: settings["superagent.model.baseUrl"],
    apiKey,
    models: { router: settings["superagent.model.router"], worker: settings["superagent.model.worker"] },
    prices: settings["superagent.model.prices"],
    idleTimeoutMs: settings["superagent.model.idleTimeoutSeconds"] * 1000,
  };
  // Two models at one address can need different formats.
  const forModel = (name: string): Model =>
    createWireModel(endpoint, chooseFormat(settings["superagent.model.api"], endpoint.baseUrl, name));
  return {
    ...forModel(endpoint.models.worker),
    complete: (request, signal) => forModel(request.model ?? endpoint.models[request.role]).complete(request, signal),
  };
}

/** Returns a model that makes all work wait, and shows `problem` as the reason. */
export function createUnavailableModel(problem: string): Model {
  return { findSetupProblem: () => problem, complete: () => Promise.reject(new ModelError("setup", problem)) };
}

/** Makes one small call for each role, with a tool, since some servers refuse tools. Returns the problem, if any. */
export async function testModelConnection(model: Model, signal: AbortSignal): Promise<string | undefined> {
  const tools = [createToolSpec("confirm", "Confirm that you can be reached.", z.object({}))];
  try {
    for (const role of ["router", "worker"] as const) {
      await model.complete({ role, tools, messages: [{ role: "user", text: "Call confirm." }] }, signal);
    }
    return undefined;
  } catch (error) {
    return getErrorMessage(error);
  }
}
