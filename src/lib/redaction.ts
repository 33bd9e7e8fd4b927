/** A shorter secret is too likely to be an ordinary word, and masking it would garble code. */
const MIN_SECRET_LENGTH = 8;

export function maskSecrets(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(secret),
      toBase64Prefix(secret),
    ])
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, "[secret]"), text);
}

/** Leaves out the last group of four characters, which depends on whatever follows the secret. */
function toBase64Prefix(text: string): string {
  return Buffer.from(text).toString("base64").slice(0, -4);
}
