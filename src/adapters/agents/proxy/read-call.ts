import type { IncomingMessage } from "node:http";
import * as z from "zod";
import { tryParseJson } from "../../model/json";
import { isJsonObject, type JsonObject, type ProxiedFormat } from "./formats";

/** No provider takes a larger request. */
const MAX_REQUEST_BYTES = 50_000_000;
/** These headers choose features. Any other could name an account, a project or a key. */
const PASSED_HEADERS = /^(anthropic-(beta|version)|openai-beta|originator|session[_-]id|x-(codex|openai)-[\w-]+)$/;
/** OpenRouter's variant, and OpenAI's models, that search the web with no tool. */
const SEARCHING_MODEL = /:online\b|-search-(preview|api)|-deep-research/;

const RequestBody = z.record(z.string(), z.unknown());
const ModelName = z.string().min(1).max(200);

/** The proxy answers a request with this, and does not pass it on. */
export class CallRefusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface ProxiedCall {
  /** The path has no version and no query. */
  path: string;
  model: string;
  isFree: boolean;
  isStreamed: boolean;
  headers: Record<string, string>;
  body: JsonObject;
}

/** Reads a request from the sandbox. Throws a `CallRefusal` unless it is a plain call of a model. */
export async function readCall(request: IncomingMessage, format: ProxiedFormat): Promise<ProxiedCall> {
  const path = (request.url ?? "").replace(/^\/v1(alpha|beta)?(?=\/)|\?.*$/g, "");
  const route = request.method === "POST" && format.paths.exec(path);
  if (!route) throw new CallRefusal(404, "Superagent passes on only calls of a model.");
  const body = tryParseJson(await readBody(request), RequestBody);
  const model = ModelName.safeParse(route.groups?.model ?? body?.model).data;
  if (!body || !model) throw new CallRefusal(400, "The request must be a JSON object, and name a model.");
  const feature = SEARCHING_MODEL.test(model) ? model : findProviderFeature(body, format);
  if (feature)
    throw new CallRefusal(400, `Superagent refuses ${feature}, because the provider would act outside the sandbox.`);
  const headers = Object.entries(request.headers).filter(([name]) => PASSED_HEADERS.test(name));
  return {
    ...{ path, model, isFree: route.groups?.free !== undefined },
    isStreamed: route.groups?.model ? path.includes(":stream") : body.stream === true,
    headers: Object.fromEntries(headers.map(([name, value]) => [name, String(value)])),
    body: { ...body, ...format.askForUsage?.(body) },
  };
}

async function readBody(request: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) if ((size += chunk.length) <= MAX_REQUEST_BYTES) chunks.push(chunk);
  if (size > MAX_REQUEST_BYTES) throw new CallRefusal(413, `A request may have ${MAX_REQUEST_BYTES / 1e6} MB at most.`);
  return Buffer.concat(chunks).toString();
}

function findProviderFeature(body: JsonObject, format: ProxiedFormat): string | undefined {
  const field = format.refusedFields.find((name) => body[name]);
  if (field) return `the field ${field}`;
  // The Responses API also takes tools among the input.
  const kinds = [body, ...listObjects(body.input)].flatMap(listTools).flatMap((tool) => format.listToolKinds(tool));
  const kind = kinds.map(String).find((name) => !format.localTools.test(name));
  if (kind !== undefined) return `the tool ${kind}`;
  return hasLinkedContent(body) ? "a picture or file that is given by its address" : undefined;
}

function listTools({ tools }: JsonObject): JsonObject[] {
  return listObjects(tools).flatMap((tool) => [tool, ...listTools(tool)]);
}

function listObjects(value: unknown): JsonObject[] {
  return [value].flat().filter(isJsonObject);
}

/** The provider would fetch the address, and so carry data to a host that nobody has approved. */
function hasLinkedContent(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasLinkedContent);
  if (!isJsonObject(value)) return false;
  const isLink = (address: unknown): boolean => typeof address === "string" && !address.startsWith("data:");
  return listContentAddresses(value).some(isLink) || Object.values(value).some(hasLinkedContent);
}

/** Only parts of a message count. A tool's arguments may well hold an address. */
function listContentAddresses(part: JsonObject): unknown[] {
  const geminiFiles = listObjects(part.fileData ?? part.file_data).flatMap((file) => [file.fileUri, file.file_uri]);
  if (!/image|document|file|video|screenshot/.test(String(part.type))) return geminiFiles;
  const holders = [part.source, part.image_url, part.video_url, part.file].filter(isJsonObject);
  return [...geminiFiles, part.image_url, part.file_url, ...holders.flatMap(({ url, file_data }) => [url, file_data])];
}
