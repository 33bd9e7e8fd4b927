/** A shorter secret is too likely to be an ordinary word, and masking it would garble code. */
const MIN_SECRET_LENGTH = 8;

export function maskSecrets(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .flatMap(listEncodings)
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, "[secret]"), text);
}

function listEncodings(secret: string): string[] {
  // The last four characters of base64 depend on whatever follows the secret.
  const base64 = Buffer.from(secret).toString("base64").slice(0, -4);
  return [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret), base64];
}
