/** Three bytes per token is about right for Chinese, and slightly overestimates English and code. */
export function estimateTokens(value: unknown, uncountedFields?: string[]): number {
  const omit =
    uncountedFields && ((key: string, part: unknown): unknown => (uncountedFields.includes(key) ? undefined : part));
  return Math.ceil(Buffer.byteLength(JSON.stringify(value, omit)) / 3);
}
