import { setImmediate } from "node:timers/promises";
import type * as main from "./main";

/** Each of these imports adds a like share of the extension, mostly schemas. */
const STEPS = [
  (): Promise<unknown> => import("../config/settings"),
  (): Promise<unknown> => import("../domain/event"),
  (): Promise<unknown> => import("../api/methods"),
  (): Promise<unknown> => import("../host/runtime"),
  (): Promise<unknown> => import("../config/configuration"),
  (): Promise<unknown> => import("../client/connection"),
];

/** Loads the extension, and lets the other extensions run in between. */
export async function loadInSteps(): Promise<typeof main> {
  for (const step of STEPS) {
    await setImmediate();
    await step();
  }
  await setImmediate();
  return import("./main");
}
