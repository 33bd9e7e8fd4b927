import { Refusal } from "./refusal";

/** A shorter value is too likely to be an ordinary word, and masking it would garble code. */
const MIN_LENGTH = 8;
/** A shorter secret is too likely to be in honest code as well. */
const MIN_IN_CODE = 16;

export function mask(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= MIN_LENGTH)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret), base64(secret)])
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, "[secret]"), text);
}

/** For a patch that is about to be pushed. */
export function refuseSecrets(patch: string, secrets: readonly string[]): void {
  const added = (patch.match(/^\+.*/gm) ?? []).join("\n");
  const long = secrets.filter(({ length }) => length >= MIN_IN_CODE);
  if (mask(added, long) !== added)
    throw new Refusal("Its changes hold one of your secrets. Have the Worker take it out.");
}

/** Less the last group, which depends on what follows the value. */
function base64(text: string): string {
  return Buffer.from(text).toString("base64").slice(0, -4);
}
