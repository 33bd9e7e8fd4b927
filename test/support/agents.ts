import { copyFileSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readText, scratchFolder } from "./repository";

/** Returns the entry of `superagent.agents` for an agent that follows a script. acp-agent.mjs describes the script. */
export function scriptedAgent(turns, options = {}) {
  const [program, script] = ["agent.mjs", "script.json"].map((name) => join(scratchFolder(), name));
  copyFileSync("test/support/acp-agent.mjs", program);
  const list = Object.entries(turns).map(([when, steps]) => ({ when, steps }));
  writeFileSync(script, JSON.stringify({ turns: list, ...options }));
  return { command: ["node", program, script] };
}

/** Reads what a scripted agent has noted in its ticket's home. */
export function readAgentNotes({ home }, { id }) {
  const folder = readdirSync(home)
    .map((store) => join(home, store, "homes", id))
    .find(existsSync);
  const read = (name) =>
    folder && existsSync(join(folder, name)) ? readText(folder, name).trim().split("\n").map(JSON.parse) : [];
  const requests = read("requests.jsonl");
  const prompts = requests.flatMap(({ params }) => params.prompt?.[0].text ?? []);
  return { requests, methods: requests.map(({ method }) => method), prompts, answers: read("answers.jsonl") };
}
