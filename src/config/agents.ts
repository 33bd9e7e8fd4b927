import type { FindAgent } from "../adapters/agents/program";
import { UserError } from "../lib/errors";
import type { Settings } from "./settings";

/** About what the agents that have been measured take. */
const DEFAULT_AGENT_BYTES = 350_000_000;

export function createAgentFinder(settings: Settings): FindAgent {
  const agents = new Map(Object.entries(settings["superagent.agents"]));
  return (name) => {
    const command = agents.get(name)?.command;
    return command
      ? Promise.resolve({ command, followUp: "afterTurn", memoryBytes: DEFAULT_AGENT_BYTES })
      : Promise.reject(new UserError(`There is no agent "${name}". Add it to superagent.agents in your own settings.`));
  };
}
