import { Octokit } from "@octokit/core";
import * as z from "zod";
import type { ChannelError } from "../../../ports/channel";
import { expiredLogError, forgeResponseError, parseServiceResponse } from "../errors";
import {
  CHANNEL_TIMEOUT_MS,
  type ChannelDeps,
  rateLimitedError,
  RateLimiter,
  serviceUnreachableError,
  SILENT_LOGGER,
} from "../rate-limiter";
import type { GitHubSettings } from "../settings";
import { GitHubEditors, GitHubRepositoryInfo, GitHubUser } from "./schemas";

const PAGE_SIZE = 100;
const MAX_CACHED_RESPONSES = 500;
const EDITORS_QUERY = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on Comment { editor { login } } } }";

interface OctokitResponse {
  status: number;
  data: unknown;
  headers: Record<string, string | number | undefined>;
}

interface OctokitError {
  status: number;
  message: string;
  response?: OctokitResponse;
}

/** One repository's part of the REST API. Reads carry ETags, so that a poll which finds nothing costs no quota. */
export class GitHubApi {
  private readonly octokit: Octokit;
  private readonly pace: RateLimiter;
  private readonly cache = new Map<string, OctokitResponse>();
  private readonly root: string;
  private readonly graphql: string;

  constructor(
    { url, token, repository }: GitHubSettings,
    private readonly lifetime: ChannelDeps,
  ) {
    this.octokit = new Octokit({
      auth: token,
      baseUrl: url.replace(/\/+$/, ""),
      userAgent: "superagent",
      log: SILENT_LOGGER,
    });
    this.pace = new RateLimiter(lifetime, (error) => toChannelError(error as OctokitError, lifetime.clock.now(), url));
    this.graphql = `${url.replace(/(\/v3)?\/*$/, "")}/graphql`;
    this.root = `/repos/${repository}`;
  }

  async getAccount(): Promise<{ login: string; now: number }> {
    const { data, headers } = await this.pace.run(() => this.request("GET", "/user"));
    return {
      login: parseGitHubResponse(GitHubUser, data).login,
      now: Date.parse(String(headers.date)) || this.lifetime.clock.now(),
    };
  }

  async get<T>(schema: z.ZodType<T>, path: string, query: Record<string, string> = {}): Promise<T> {
    return parseGitHubResponse(schema, (await this.read(this.address(path, query))).data);
  }

  /** Any repository, by its owner and name. */
  async getRepository(path: string): Promise<z.infer<typeof GitHubRepositoryInfo>> {
    return parseGitHubResponse(GitHubRepositoryInfo, (await this.read(`/repos/${path}`)).data);
  }

  /** Who last edited each of these issues, comments or reviews. Only the GraphQL API tells. */
  async listEditors(ids: string[]): Promise<string[]> {
    const query = { query: EDITORS_QUERY, variables: { ids } };
    const answer = await this.pace.run(() => this.request("POST", this.graphql, { data: query }));
    const { data, errors } = parseGitHubResponse(GitHubEditors, answer.data);
    if (errors?.some(({ type }) => type === "RATE_LIMITED")) throw rateLimitedError("GitHub", undefined);
    return data?.nodes.flatMap((node) => node?.editor?.login ?? []) ?? [];
  }

  /** Every page, or those up to the first item that is `enough`. `field` names the list in an answer that is an object. */
  async list<T>(
    schema: z.ZodType<T>,
    path: string,
    query: Record<string, string> = {},
    { field, enough }: { field?: string; enough?: (item: T) => boolean } = {},
  ): Promise<T[]> {
    const items: T[] = [];
    for (let url: string | undefined = this.address(path, { ...query, per_page: String(PAGE_SIZE) }); url;) {
      const { data, headers } = await this.read(url);
      const page = parseGitHubResponse(
        z.array(schema),
        field ? parseGitHubResponse(z.looseObject({}), data)[field] : data,
      );
      items.push(...page);
      if (enough && page.some(enough)) break;
      // A full page keeps its ETag when the next one begins, so its links could be stale.
      if (page.length === PAGE_SIZE) this.cache.delete(url);
      url = /<([^>]+)>; rel="next"/.exec(String(headers.link))?.[1];
    }
    return items;
  }

  async post<T>(schema: z.ZodType<T>, path: string, data: object): Promise<T> {
    return parseGitHubResponse(
      schema,
      (await this.pace.run(() => this.request("POST", this.root + path, { data }), true)).data,
    );
  }

  async delete(path: string): Promise<void> {
    parseGitHubResponse(
      z.literal(204),
      (await this.pace.run(() => this.request("DELETE", this.root + path), true)).status,
    );
  }

  /** A log is too large to cache. */
  async getLog(path: string): Promise<string> {
    const read = (): Promise<OctokitResponse> =>
      this.request("GET", this.root + path).catch((error: unknown) => {
        throw expiredLogError("GitHub", (error as OctokitError).status) ?? error;
      });
    return String((await this.pace.run(read)).data);
  }

  private address(path: string, query: Record<string, string>): string {
    return `${this.root}${path}?${new URLSearchParams(query).toString()}`.replace(/\?$/, "");
  }

  private read(url: string): Promise<OctokitResponse> {
    return this.pace.run(async () => {
      const known = this.cache.get(url);
      const headers = known ? { "if-none-match": known.headers.etag } : {};
      const answer = await this.request("GET", url, { headers }).catch((error: unknown) => {
        if (known && (error as OctokitError).status === 304) return known;
        throw error;
      });
      this.cache.delete(url);
      if (answer.headers.etag) this.cache.set(url, answer);
      const [oldest = ""] = this.cache.keys();
      if (this.cache.size > MAX_CACHED_RESPONSES) this.cache.delete(oldest);
      return answer;
    });
  }

  private request(method: string, url: string, options: object = {}): Promise<OctokitResponse> {
    return this.octokit.request(`${method} ${url}`, {
      ...options,
      request: { signal: AbortSignal.timeout(CHANNEL_TIMEOUT_MS) },
    });
  }
}

function parseGitHubResponse<T>(schema: z.ZodType<T>, answer: unknown): T {
  return parseServiceResponse("GitHub", schema, answer);
}

function toChannelError(error: OctokitError, now: number, url: string): ChannelError {
  const { status, message, response } = error;
  if (!response) return serviceUnreachableError("GitHub", error, url);
  const { "retry-after": after, "x-ratelimit-remaining": left, "x-ratelimit-reset": reset } = response.headers;
  const isLimit =
    status === 429 || (status === 403 && (after !== undefined || left === "0" || /rate limit/i.test(message)));
  if (isLimit) return rateLimitedError("GitHub", after ?? (left === "0" ? Number(reset) - now / 1000 : undefined));
  return forgeResponseError("GitHub", status, response.data);
}
