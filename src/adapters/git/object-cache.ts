import { LRUCache } from "lru-cache";
import { OBJECT_ID } from "./formats";

const MAX_CHARACTERS = 10_000_000;

const answers = new LRUCache<string, string>({
  maxSize: MAX_CHARACTERS,
  sizeCalculation: (answer, key): number => answer.length + key.length,
});

/**
 * Keeps the answer to a question about git's objects, which never change. The answer is not kept if one of the
 * `revisions` is a ref, which can move. It outlives objects that git prunes, so it does not show that they exist.
 */
export async function cacheByObjectIds(
  revisions: string[],
  question: string[],
  ask: () => Promise<string>,
): Promise<string> {
  if (!revisions.every((revision) => OBJECT_ID.test(revision))) return ask();
  const key = JSON.stringify([revisions, question]);
  const answer = answers.get(key) ?? (await ask());
  answers.set(key, answer);
  return answer;
}
