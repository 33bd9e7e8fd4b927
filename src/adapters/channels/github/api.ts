import { Octokit } from "@octokit/core";
import type { ChannelError } from "../../../domain/channel";
import { type Lifetime, limited, Pace, refused, SILENT, TIMEOUT_MS, unreachable } from "../pace";
import type { GitHubSettings } from "../settings";

const PAGE = 100;
const MAX_CACHED = 500;

export interface User {
  login: string;
  type: string;
}

interface Answer {
  data: unknown;
  headers: Record<string, string | number | undefined>;
}

interface Refusal {
  status: number;
  message: string;
  response?: Answer;
}

/** One repository's part of the REST API. Reads carry ETags, so that a poll which finds nothing costs no quota. */
export class GitHubApi {
  private readonly octokit: Octokit;
  private readonly pace: Pace;
  private readonly cache = new Map<string, Answer>();
  private readonly root: string;

  constructor({ url, token, repository }: GitHubSettings, lifetime: Lifetime) {
    this.octokit = new Octokit({ auth: token, baseUrl: url.replace(/\/+$/, ""), userAgent: "superagent", log: SILENT });
    this.pace = new Pace(lifetime, (error) => explain(error as Refusal, lifetime.clock.now()));
    this.root = `/repos/${repository}`;
  }

  async me(): Promise<{ login: string; now: number }> {
    const { data, headers } = await this.pace.run(() => this.request("GET", "/user"));
    return { login: (data as User).login, now: Date.parse(String(headers.date)) };
  }

  async get<T>(path: string, query: Record<string, string> = {}): Promise<T> {
    return (await this.read(this.address(path, query))).data as T;
  }

  /** Every page, or those up to the first item that is `enough`. `field` names the list in an answer that is an object. */
  async list<T>(
    path: string,
    query: Record<string, string> = {},
    { field, enough }: { field?: string; enough?: (item: T) => boolean } = {},
  ): Promise<T[]> {
    const items: T[] = [];
    for (let url: string | undefined = this.address(path, { ...query, per_page: String(PAGE) }); url;) {
      const { data, headers } = await this.read(url);
      const page = (field ? (data as Record<string, unknown>)[field] : data) as T[];
      items.push(...page);
      if (enough && page.some(enough)) break;
      // A full page keeps its ETag when the next one begins, so its links could be stale.
      if (page.length === PAGE) this.cache.delete(url);
      url = /<([^>]+)>; rel="next"/.exec(String(headers.link))?.[1];
    }
    return items;
  }

  async write<T>(method: "POST" | "DELETE", path: string, data?: object): Promise<T> {
    return (await this.pace.run(() => this.request(method, this.root + path, { data }), true)).data as T;
  }

  /** For what is too large to cache. */
  async text(path: string): Promise<string> {
    return String((await this.pace.run(() => this.request("GET", this.root + path))).data);
  }

  private address(path: string, query: Record<string, string>): string {
    return `${this.root}${path}?${new URLSearchParams(query).toString()}`.replace(/\?$/, "");
  }

  private read(url: string): Promise<Answer> {
    return this.pace.run(async () => {
      const known = this.cache.get(url);
      const headers = known ? { "if-none-match": known.headers.etag } : {};
      const answer = await this.request("GET", url, { headers }).catch((error: unknown) => {
        if (known && (error as Refusal).status === 304) return known;
        throw error;
      });
      this.cache.delete(url);
      if (answer.headers.etag) this.cache.set(url, answer);
      const [oldest = ""] = this.cache.keys();
      if (this.cache.size > MAX_CACHED) this.cache.delete(oldest);
      return answer;
    });
  }

  private request(method: string, url: string, options: object = {}): Promise<Answer> {
    return this.octokit.request(`${method} ${url}`, {
      ...options,
      request: { signal: AbortSignal.timeout(TIMEOUT_MS) },
    });
  }
}

function explain(error: Refusal, now: number): ChannelError {
  const { status, message, response } = error;
  if (!response) return unreachable("GitHub", error);
  const { "retry-after": after, "x-ratelimit-remaining": left, "x-ratelimit-reset": reset } = response.headers;
  const isLimit =
    status === 429 || (status === 403 && (after !== undefined || left === "0" || /rate limit/i.test(message)));
  if (isLimit) return limited("GitHub", after ?? (left === "0" ? Number(reset) - now / 1000 : undefined));
  return refused("GitHub", status, message.replace(/ - https:\S+$/, "").slice(0, 300));
}
