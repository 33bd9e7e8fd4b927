// The one source of chance. The bundle gives it to the runtime too, as `node:crypto` and `Math.random`.
import { createHash } from "node:crypto";

let state = 0;

export function seed(value) {
  state = (createHash("sha256").update(String(value)).digest().readUInt32BE() % 2_147_483_646) + 1;
}

/** Lehmer's generator. */
export function random() {
  state = (state * 48_271) % 2_147_483_647;
  return (state - 1) / 2_147_483_646;
}

export const odds = (probability) => random() < probability;
export const between = (low, high) => low + Math.floor(random() * (high - low + 1));
export const pick = (items) => items[between(0, items.length - 1)];
/** Calls one of `[weight, action]`. */
export function choose(...options) {
  let left = random() * options.reduce((sum, [weight]) => sum + weight, 0);
  return options.find(([weight]) => (left -= weight) < 0)[1]();
}

export const randomBytes = (length) => Buffer.from(Array.from({ length }, () => between(0, 255)));
export const randomUUID = () => randomBytes(16).toString("hex");
export { createHash };
