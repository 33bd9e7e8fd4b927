import { ModelError } from "../../../ports/model";
import { OverloadedError } from "../errors";
import { type ModelHealth, retryDelayMs } from "./model-health";

const MAX_OWN_FAILURES = { transient: 8, unreachable: 4 };
const FAILURES_BEFORE_TEST = 2;
/** A model works if it has answered more than this many requests for each one that has failed. */
const MIN_SUCCESSES_PER_FAILURE = 2;

/** Follows one request's failures at one model, to tell a fault of the request from an outage. */
export class RequestFailures {
  private count = 0;
  private ownCount = 0;
  /** The model's counts as they were at this request's last failure. */
  private last: { error: ModelError; successes: number; failedRequests: number } | undefined;

  constructor(private readonly health: ModelHealth) {}

  /** With no other request to compare with, only a test request can show whether the model works. */
  get needsTest(): boolean {
    const { last, count, ownCount, health } = this;
    if (last?.error.kind !== "transient" || health.successes > last.successes) return false;
    return ownCount > 0 || (count >= FAILURES_BEFORE_TEST && !(last.error instanceof OverloadedError));
  }

  /**
   * Returns undefined if the provider is at fault. Otherwise returns how long this request alone should wait, or throws
   * if it has been tried often enough.
   */
  record(error: ModelError): number | undefined {
    const { health } = this;
    const isOwn = this.isOwnFailure(error);
    if (this.count++ === 0) health.failedRequests++;
    this.last = { error, successes: health.successes, failedRequests: health.failedRequests };
    if (!isOwn) return undefined;
    const isUnreachable = error.kind === "unreachable";
    if (++this.ownCount < MAX_OWN_FAILURES[isUnreachable ? "unreachable" : "transient"])
      return retryDelayMs(this.ownCount - 1, error);
    if (isUnreachable) throw new ModelError("setup", error.message);
    const cause = `This request failed ${this.count} times, though the model answers others.`;
    throw new ModelError("rejected", `${cause} Try again, or use another model. ${error.message}`);
  }

  private isOwnFailure({ kind }: ModelError): boolean {
    const { last, health } = this;
    // An address that has never answered is more likely wrong than down.
    if (kind === "unreachable") return health.successes === 0;
    if (kind !== "transient" || !last) return false;
    const otherFailures = health.failedRequests - last.failedRequests;
    return health.successes - last.successes > otherFailures * MIN_SUCCESSES_PER_FAILURE;
  }
}
