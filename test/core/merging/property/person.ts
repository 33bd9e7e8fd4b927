import { existsSync } from "node:fs";
import { join } from "node:path";
import { between, choose, odds, pick } from "../../../simulation/chance";
import { git, readText, writeFiles } from "../../../support/repository";
import { FILES, LINES } from "./world";

/** Writes a new word in the checkout, and returns it. */
export function personWrites(world) {
  const { repo, log } = world;
  const word = world.word("P");
  const [path, line] = [choose([8, () => pick(FILES)], [1, () => "one.local"], [1, () => "notes.txt"]), pick(LINES)];
  const text = existsSync(join(repo, path)) ? readText(repo, path) : "";
  writeFiles(repo, { [path]: text.includes(line) ? text.replace(line, `${line} ${word}`) : `${text}${word}\n` });
  log.push(`The person writes ${word} in ${path}, at ${line}`);
  return word;
}

/** Runs one of the person's git commands. Git may refuse it, as it would them. */
export function personRunsGit({ repo, log }) {
  const args = choose(
    [3, () => ["add", "--", `:(literal)${pick(FILES)}`]],
    [3, () => ["commit", "--no-verify", "--all", "--message=Mine"]],
    [1, () => ["commit", "--no-verify", "--message=Mine"]],
    [1, () => ["switch", "--create", `side${between(1, 2)}`]],
    [1, () => ["switch", "main"]],
    [2, () => ["stash", ...pick([[], ["--include-untracked"]])]],
    [1, () => ["update-ref", "refs/remotes/origin/main", "main"]],
  );
  log.push(`The person runs git ${args.join(" ")}`);
  try {
    git(repo, ...args);
  } catch {
    log.push("Git refuses.");
  }
}

/** The person writes or runs git while a command of the round is under way. */
export function interfere(world, round) {
  if (odds(0.5)) return round.written.push(personWrites(world));
  round.usedGit = true;
  personRunsGit(world);
}
