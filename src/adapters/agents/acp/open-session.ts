import type {
  AgentCapabilities,
  ClientContext,
  InitializeResponse,
  McpServer,
  NewSessionResponse,
} from "@agentclientprotocol/sdk";
import * as z from "zod";
import { MCP_SERVER_NAME } from "../program";

const PROTOCOL_VERSION = 1;

interface SessionRequest {
  /** The session to load. If the agent cannot, it gets a new one. */
  session: string | undefined;
  cwd: string;
  mode: string | undefined;
  tools: { url: string; authorization: string; bridge: string };
}

export interface OpenedSession {
  id: string;
  isLoaded: boolean;
  seesPictures: boolean;
}

/** Greets an agent and opens its session. The agent is offered no files and no terminal, since it has its own. */
export async function openSession(agent: ClientContext, request: SessionRequest): Promise<OpenedSession> {
  const { session, cwd, mode, tools } = request;
  const clientInfo = { name: MCP_SERVER_NAME, version: "1" };
  const greeting = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {}, clientInfo };
  const { agentCapabilities: can = {} } = await agent.request<InitializeResponse>("initialize", greeting);
  const place = { cwd, mcpServers: [describeToolServer(tools, can)] };
  const load = (sessionId: string): Promise<unknown> =>
    // Unlike loading, resuming does not replay the history.
    agent.request(can.sessionCapabilities?.resume ? "session/resume" : "session/load", { ...place, sessionId });
  const canLoad = session !== undefined && Boolean(can.sessionCapabilities?.resume ?? can.loadSession);
  const isLoaded =
    canLoad &&
    (await load(session).then(
      () => true,
      () => false,
    ));
  const id = isLoaded
    ? session
    : z.string().parse((await agent.request<NewSessionResponse>("session/new", place)).sessionId);
  // An agent that refuses the mode asks for each permission instead, and gets it.
  if (mode) await agent.request("session/set_mode", { sessionId: id, modeId: mode }).catch(() => undefined);
  return { id, isLoaded, seesPictures: can.promptCapabilities?.image ?? false };
}

function describeToolServer(
  { url, authorization, bridge }: SessionRequest["tools"],
  can: AgentCapabilities,
): McpServer {
  const name = MCP_SERVER_NAME;
  if (can.mcpCapabilities?.http)
    return { type: "http", name, url, headers: [{ name: "Authorization", value: authorization }] };
  const env = [
    { name: "ELECTRON_RUN_AS_NODE", value: "1" },
    { name: "SUPERAGENT_AUTHORIZATION", value: authorization },
  ];
  return { name, command: process.execPath, args: [bridge, "mcp", url], env };
}
