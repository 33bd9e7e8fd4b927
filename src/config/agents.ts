import { BUILT_IN_AGENTS, type KnownAgent } from "../adapters/agents/catalog";
import type { FindAgent } from "../adapters/agents/program";
import { type ModelAccess, ModelProxy } from "../adapters/agents/proxy/model-proxy";
import { findHostedProvider } from "../adapters/model/providers";
import { isProgramInstalled } from "../adapters/process/environment";
import { getErrorMessage, UserError } from "../lib/errors";
import { type AgentSources, findModelAccess } from "./agent-models";
import type { Settings } from "./settings";

/** About what the agents that have been measured take. */
const DEFAULT_AGENT_BYTES = 350_000_000;
const PLACEHOLDER = /\{(url|key|model)\}/g;

export interface AgentStatus {
  name: string;
  label: string;
  isInstalled: boolean;
  isInSettings: boolean;
  /** Says why it cannot run, and what to do. */
  problem?: string;
  /** The host that gets its model calls, if it makes them through Superagent. */
  host?: string;
  model?: string;
}

interface AgentDefinition extends KnownAgent {
  name: string;
  model: string | undefined;
  env: Record<string, string>;
  usesProxy: boolean;
}

/** `findWindowTokens` gives the size of a model's context window. */
export function createAgentFinder(
  sources: AgentSources,
  findWindowTokens: (model: string) => Promise<number>,
): FindAgent {
  return async (name, context) => {
    const agent = listDefinitions(sources.settings).find((one) => one.name === name);
    if (!agent) throw new UserError(`There is no agent "${name}". Add it to superagent.agents in your own settings.`);
    const access = checkAgent({ ...agent, model: context.model ?? agent.model }, sources);
    const { command, followUp, mode, memoryBytes } = agent;
    const program = { command, followUp, mode, memoryBytes };
    if (!access) return { ...program, configure: () => ({ env: agent.env, files: {} }) };
    const { api, model, baseUrl } = access;
    const windowTokens = await findWindowTokens(model ?? "");
    const facts = { key: context.key, api, model, windowTokens, isAtMaker: findHostedProvider(baseUrl)?.id === api };
    return {
      ...program,
      proxy: new ModelProxy(access, context),
      configure(place) {
        const { env, files } = agent.configure({ ...facts, ...place });
        return { env: { ...env, ...fillVariables(agent.env, { url: place.url, key: facts.key, model }) }, files };
      },
    };
  };
}

/** Lists the built-in agents, and then the person's own. Nothing is started or called. */
export function listAgentStatuses(sources: AgentSources): AgentStatus[] {
  return listDefinitions(sources.settings).map((agent) => {
    const { name, label } = agent;
    const { "superagent.agents": entries, "superagent.defaultAgent": defaultAgent } = sources.settings;
    const isInSettings = Object.hasOwn(entries, name) || name === defaultAgent;
    const status = { name, label, isInSettings, isInstalled: isInstalled(agent) };
    try {
      const access = checkAgent(agent, sources);
      return access ? { ...status, host: new URL(access.baseUrl).host, model: access.model } : status;
    } catch (error) {
      return { ...status, problem: getErrorMessage(error) };
    }
  });
}

/** An entry in the settings with a built-in agent's name changes that agent. */
function listDefinitions(settings: Settings): AgentDefinition[] {
  const builtIns = new Map(Object.entries(BUILT_IN_AGENTS));
  const entries = new Map(Object.entries(settings["superagent.agents"]));
  return [...new Set([...builtIns.keys(), ...entries.keys()])].map((name) => {
    const { command, api, model, env = {} } = entries.get(name) ?? {};
    const base = builtIns.get(name) ?? describeOwnAgent(name);
    const usesProxy = builtIns.has(name) || Object.values(env).some((value) => value.includes("{url}"));
    return {
      ...base,
      ...(command && { command, npmPackage: undefined }),
      api: base.api ?? api,
      name,
      model,
      env,
      usesProxy,
    };
  });
}

function describeOwnAgent(label: string): KnownAgent {
  const configure: KnownAgent["configure"] = () => ({ env: {}, files: {} });
  return { label, command: [], followUp: "afterTurn", memoryBytes: DEFAULT_AGENT_BYTES, configure };
}

/** Returns where the agent's model calls go, if it uses the proxy. Throws a `UserError` if it cannot run. */
function checkAgent(agent: AgentDefinition, sources: AgentSources): ModelAccess | undefined {
  const { name, npmPackage, command } = agent;
  if (!command[0]) throw new UserError(`superagent.agents.${name} needs a command, since it is not a built-in agent.`);
  if (!isInstalled(agent)) {
    const advice = npmPackage
      ? `Install it with \`npm install --global ${npmPackage}\`.`
      : "Correct superagent.agents.";
    throw new UserError(`${name} needs the program ${command[0]}, which is not on the PATH. ${advice}`);
  }
  return agent.usesProxy ? findModelAccess(agent, sources) : undefined;
}

function isInstalled({ command: [program] }: AgentDefinition): boolean {
  return program !== undefined && isProgramInstalled(program);
}

function fillVariables(env: Record<string, string>, values: Partial<Record<string, string>>): Record<string, string> {
  const fill = (text: string): string => text.replace(PLACEHOLDER, (_whole, name: string) => values[name] ?? "");
  return Object.fromEntries(Object.entries(env).map(([name, text]) => [name, fill(text)]));
}
