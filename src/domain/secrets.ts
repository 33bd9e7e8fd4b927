/** A shorter value is too likely to be an ordinary word, and masking it would garble code. */
const MIN_LENGTH = 8;

export function mask(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= MIN_LENGTH)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret), base64(secret)])
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, "[secret]"), text);
}

/** Less the last group, which depends on what follows the value. */
function base64(text: string): string {
  return Buffer.from(text).toString("base64").slice(0, -4);
}
