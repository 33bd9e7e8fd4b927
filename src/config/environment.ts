export const API_KEY_VARIABLE = "SUPERAGENT_API_KEY";
export const HUB_TOKEN_VARIABLE = "SUPERAGENT_HUB_TOKEN";
export const TEMPORAL_KEY_VARIABLE = "SUPERAGENT_TEMPORAL_API_KEY";
export const DATABASE_URL_VARIABLE = "SUPERAGENT_DATABASE_URL";

/** A variable that is empty counts as unset. */
export function readVariable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}
