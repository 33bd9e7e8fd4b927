import { Octokit } from "@octokit/core";
import * as z from "zod";
import type { ChannelError } from "../../../ports/channel";
import { CHANNEL_TIMEOUT_MS, type ChannelDeps, SILENT_LOGGER } from "../connection";
import { parseServiceResponse, rateLimitedError, serviceUnreachableError } from "../errors";
import { expiredLogError, forgeResponseError } from "../forge-responses";
import { RateLimiter } from "../rate-limiter";
import type { GitHubSettings } from "../settings";
import { GitHubEditors, GitHubRepositoryInfo, GitHubUser } from "./schemas";

const PAGE_SIZE = 100;
const MAX_CACHED_RESPONSES = 500;
/** GitHub looks up at most this many nodes in one query. */
const MAX_NODES_PER_QUERY = 100;
const EDITORS_QUERY = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on Comment { editor { login } } } }";

interface OctokitResponse {
  status: number;
  data: unknown;
  headers: Record<string, string | number | undefined>;
}

type OctokitError = Error & { status: number; response?: OctokitResponse };

/** GitHub's API, with paths relative to one repository. Reads send ETags, so an empty poll costs no quota. */
export class GitHubApi {
  private readonly octokit: Octokit;
  private readonly limiter: RateLimiter;
  private readonly cache = new Map<string, OctokitResponse>();
  private readonly root: string;
  private readonly graphqlUrl: string;

  constructor(
    { url, token, repository }: GitHubSettings,
    private readonly deps: ChannelDeps,
  ) {
    const baseUrl = url.replace(/\/+$/, "");
    this.octokit = new Octokit({ auth: token, baseUrl, userAgent: "superagent", log: SILENT_LOGGER });
    this.limiter = new RateLimiter(deps, (error) => toChannelError(error as OctokitError, deps.clock.now(), url));
    this.graphqlUrl = `${url.replace(/(\/v3)?\/*$/, "")}/graphql`;
    this.root = `/repos/${repository}`;
  }

  /** Returns the owner of the token, and the time by GitHub's clock. */
  async getAccount(): Promise<{ login: string; now: number }> {
    const { data, headers } = await this.limiter.run(() => this.request("GET", "/user"));
    return { login: parse(GitHubUser, data).login, now: Date.parse(String(headers.date)) || this.deps.clock.now() };
  }

  async getRepository(fullName: string): Promise<z.infer<typeof GitHubRepositoryInfo>> {
    return parse(GitHubRepositoryInfo, (await this.getCached(`/repos/${fullName}`)).data);
  }

  /** Returns who last edited each of the first 100 of these issues, comments or reviews. Only the GraphQL API has this. */
  async listEditors(nodeIds: string[]): Promise<string[]> {
    const query = { query: EDITORS_QUERY, variables: { ids: nodeIds.slice(0, MAX_NODES_PER_QUERY) } };
    const response = await this.limiter.run(() => this.request("POST", this.graphqlUrl, { data: query }));
    const { data, errors } = parse(GitHubEditors, response.data);
    if (errors?.some(({ type }) => type === "RATE_LIMITED")) throw rateLimitedError("GitHub");
    return data?.nodes.flatMap((node) => node?.editor?.login ?? []) ?? [];
  }

  /** A job's log is too large to cache. */
  getJobLog(jobId: number): Promise<string> {
    return this.limiter.run(async () => {
      const { data } = await this.request("GET", `${this.root}/actions/jobs/${jobId}/logs`).catch((error: unknown) => {
        throw expiredLogError("GitHub", (error as OctokitError).status) ?? error;
      });
      return String(data);
    });
  }

  async get<T>(schema: z.ZodType<T>, path: string): Promise<T> {
    return parse(schema, (await this.getCached(this.root + path)).data);
  }

  /** Reads pages until one has an item that `stopAt` accepts. `field` names the list, if the response is an object. */
  async list<T>(
    schema: z.ZodType<T>,
    path: string,
    { query, field, stopAt }: { query?: Record<string, string>; field?: string; stopAt?: (item: T) => boolean } = {},
  ): Promise<T[]> {
    const items: T[] = [];
    const search = new URLSearchParams({ ...query, per_page: String(PAGE_SIZE) });
    let url: string | undefined = `${this.root}${path}?${search.toString()}`;
    while (url) {
      const { data, headers } = await this.getCached(url);
      const page = parse(z.array(schema), field ? parse(z.looseObject({}), data)[field] : data);
      items.push(...page);
      if (stopAt && page.some(stopAt)) break;
      // A full page keeps its ETag when a next page appears, so a cached copy could lack the link to that page.
      if (page.length === PAGE_SIZE) this.cache.delete(url);
      url = /<([^>]+)>; rel="next"/.exec(String(headers.link))?.[1];
    }
    return items;
  }

  async post<T>(schema: z.ZodType<T>, path: string, data: object): Promise<T> {
    const response = await this.limiter.run(() => this.request("POST", this.root + path, { data }), { isWrite: true });
    return parse(schema, response.data);
  }

  async delete(path: string): Promise<void> {
    const { status } = await this.limiter.run(() => this.request("DELETE", this.root + path), { isWrite: true });
    parse(z.literal(204), status);
  }

  private getCached(url: string): Promise<OctokitResponse> {
    return this.limiter.run(async () => {
      const cached = this.cache.get(url);
      const headers = cached ? { "if-none-match": cached.headers.etag } : {};
      const response = await this.request("GET", url, { headers }).catch((error: unknown) => {
        if (cached && (error as OctokitError).status === 304) return cached;
        throw error;
      });
      this.cache.delete(url);
      if (response.headers.etag) this.cache.set(url, response);
      const [leastRecentUrl = ""] = this.cache.keys();
      if (this.cache.size > MAX_CACHED_RESPONSES) this.cache.delete(leastRecentUrl);
      return response;
    });
  }

  private request(method: string, url: string, options: object = {}): Promise<OctokitResponse> {
    const signal = AbortSignal.timeout(CHANNEL_TIMEOUT_MS);
    return this.octokit.request(`${method} ${url}`, { ...options, request: { signal } });
  }
}

function parse<T>(schema: z.ZodType<T>, response: unknown): T {
  return parseServiceResponse("GitHub", schema, response);
}

function toChannelError(error: OctokitError, now: number, url: string): ChannelError {
  const { status, message, response } = error;
  if (!response) return serviceUnreachableError("GitHub", error, url);
  const { "retry-after": retryAfter, "x-ratelimit-reset": resetAt } = response.headers;
  const isQuotaSpent = response.headers["x-ratelimit-remaining"] === "0";
  if (status === 429 || (status === 403 && (retryAfter !== undefined || isQuotaSpent || /rate limit/i.test(message))))
    return rateLimitedError("GitHub", retryAfter ?? (isQuotaSpent ? Number(resetAt) - now / 1000 : undefined));
  return forgeResponseError("GitHub", status, response.data);
}
