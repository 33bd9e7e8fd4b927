import { setTimeout } from "node:timers/promises";
import type * as main from "./main";

/** Each of these imports adds a like share of the extension, which takes at most a few tens of milliseconds. */
const STEPS = [
  (): Promise<unknown> => import("zod"),
  (): Promise<unknown> => import("../config/settings"),
  (): Promise<unknown> => import("../domain/event"),
  (): Promise<unknown> => import("../api/methods"),
  (): Promise<unknown> => import("openai"),
  (): Promise<unknown> => import("../config/configuration"),
  (): Promise<unknown> => import("../host/wiring"),
  (): Promise<unknown> => import("../host/runtime"),
  (): Promise<unknown> => import("../host/local-device"),
  (): Promise<unknown> => import("../client/connection"),
  (): Promise<unknown> => import("vscode-languageserver-protocol"),
  (): Promise<unknown> => import("vscode-languageclient"),
  (): Promise<unknown> => import("./window/language-client"),
  (): Promise<unknown> => import("./commands"),
  (): Promise<unknown> => import("./main"),
];

/** Loads the extension, and lets the other extensions run in between. */
export async function loadInSteps(): Promise<typeof main> {
  for (const step of STEPS) {
    await setTimeout();
    await step();
  }
  await setTimeout();
  return import("./main");
}
