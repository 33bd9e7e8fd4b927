import { createHash } from "node:crypto";
import { git } from "../repository";
import { described, operationFor } from "./openapi";
import { iso, paged, startService, TOKEN } from "./server";

const userOf = (login) => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });
const NOT_FOUND = { status: 404, body: { message: "Not Found" } };

/** GitHub Enterprise's REST API for the repository acme/shop. The token's owner is `me`, and `writer` may write. */
export async function startGitHub(remote) {
  const [issues, comments, events, reviews, lines, checks] = [[], [], [], [], [], []];
  let lastId = 1000;
  const stamp = (from, ago = 0) => ({
    id: ++lastId,
    node_id: `N${lastId}`,
    user: userOf(from),
    created_at: iso(Date.now() - ago),
    updated_at: iso(Date.now() - ago),
  });
  const issueOf = (number) => issues[number - 1];
  const touch = (number, { updated_at }) => Object.assign(issueOf(number), { updated_at });

  function open({ from = "me", ago, branch, ...fields }) {
    const number = issues.length + 1;
    const html_url = `${service.url}/acme/shop/${branch ? "pull" : "issues"}/${number}`;
    issues.push({
      ...stamp(from, ago),
      number,
      html_url,
      state: "open",
      title: "A matter",
      branch,
      pull_request: branch && {},
      ...fields,
    });
    if (branch) git(remote.bare, "update-ref", `refs/pull/${number}/head`, remote.head(branch));
    return issues.at(-1);
  }
  function comment(number, body, from = "me", ago = 0) {
    const made = stamp(from, ago);
    const issue_url = `${service.url}/api/v3/repos/acme/shop/issues/${number}`;
    comments.push({
      ...made,
      number,
      body,
      issue_url,
      html_url: `${touch(number, made).html_url}#issuecomment-${made.id}`,
    });
    return comments.at(-1);
  }
  function review(number, { from = "me", body = "", state = "COMMENTED", onLines = [] }) {
    const made = stamp(from);
    reviews.push({
      ...made,
      number,
      body,
      state,
      submitted_at: state === "PENDING" ? undefined : made.created_at,
      html_url: touch(number, made).html_url,
    });
    for (const line of onLines)
      lines.push({
        ...stamp(from),
        number,
        pull_request_url: `${service.url}/api/v3/repos/acme/shop/pulls/${number}`,
        pull_request_review_id: made.id,
        diff_hunk: "@@ -1 +1 @@\n+code",
        ...line,
      });
    return lines.at(-1);
  }
  const pullOf = ({ branch, fork, target = "main", ...issue }) => ({
    ...issue,
    head: { ref: branch, sha: remote.head(branch), repo: { id: fork ? 2 : 1 } },
    base: { ref: target, repo: { id: 1 } },
  });
  const changed = (list, { since = "" }) =>
    list
      .filter(({ updated_at }) => updated_at >= since)
      .sort((a, b) => b.updated_at.localeCompare(a.updated_at) || b.id - a.id);
  const on = (list, number) => list.filter((one) => one.number === Number(number));
  const written = (number, { body }, write) =>
    issueOf(number).locked
      ? { status: 403, body: { message: "Locked" } }
      : body.length > 65_536
        ? { status: 422, body: { message: "Too long" } }
        : { status: 201, wrote: true, value: write() };

  const operations = {
    "users/get-authenticated": () => ({ value: userOf("me") }),
    "issues/list-for-repo": (_, query) => ({ list: changed(issues, query) }),
    "issues/list-comments-for-repo": (_, query) => ({ list: changed(comments, query) }),
    "issues/list-events-for-repo": () => ({ list: events.toReversed() }),
    "issues/get": ({ issue_number }) => ({ value: issueOf(issue_number) }),
    "issues/list-comments": ({ issue_number }) => ({ list: on(comments, issue_number) }),
    "issues/create-comment": ({ issue_number }, _, body) =>
      written(issue_number, body, () => comment(Number(issue_number), body.body)),
    "issues/delete-comment"({ comment_id }) {
      comments.splice(
        comments.findIndex(({ id }) => id === Number(comment_id)),
        1,
      );
      return { status: 204 };
    },
    "repos/get-collaborator-permission-level": ({ username }) => ({
      value: { permission: { me: "admin", writer: "write" }[username] ?? "read" },
    }),
    "pulls/list": (_, { head }) => ({
      list: issues.filter(({ branch, fork }) => `${fork ? "me" : "acme"}:${branch}` === head).map(pullOf),
    }),
    "pulls/create"(_, __, { head, base, title, body, draft }) {
      const [branch, owner = "acme"] = head.split(":").reverse();
      const failed = (error) => ({ status: 422, body: { message: "Validation Failed", errors: [error] } });
      if (owner !== (service.pushesToFork ? "me" : "acme")) return failed({ field: "head", code: "invalid" });
      if (issues.some((one) => one.branch === branch)) return failed({ message: "A pull request already exists" });
      if (draft && service.hasNoDrafts) return failed({ message: "Draft pull requests are not supported" });
      return {
        status: 201,
        wrote: true,
        value: pullOf(open({ branch, fork: owner === "me", target: base, title, body, draft })),
      };
    },
    "repos/get": ({ owner }) => ({ value: { name: "shop", owner: userOf(owner), fork: owner === "me" } }),
    "pulls/list-review-comments-for-repo": (_, query) => ({ list: changed(lines, query) }),
    "pulls/get": ({ pull_number }) => ({ value: pullOf(issueOf(pull_number)) }),
    "pulls/list-reviews": ({ pull_number }) => ({ list: on(reviews, pull_number) }),
    "pulls/create-review"({ pull_number }, _, { commit_id, event, body, comments: onLines }) {
      const refused = (reason) => ({ status: 422, body: { message: "Unprocessable Entity", errors: [reason] } });
      if (event !== "COMMENT") throw new Error("That would approve, block, or leave a review pending.");
      if (on(reviews, pull_number).some(({ state, user }) => state === "PENDING" && user.login === "me"))
        return refused("User can only have one pending review per pull request");
      if (onLines.some(({ path, line }) => !remote.diffLines(commit_id, path).some((shown) => shown.line === line)))
        return refused("Line could not be resolved");
      review(Number(pull_number), { body, onLines });
      return { wrote: true, value: reviews.at(-1) };
    },
    "pulls/list-comments-for-review": ({ review_id }) => ({
      list: lines.filter((line) => line.pull_request_review_id === Number(review_id)),
    }),
    "pulls/list-review-comments": ({ pull_number }) => ({ list: on(lines, pull_number) }),
    "pulls/create-reply-for-review-comment": ({ pull_number, comment_id }, _, body) =>
      written(pull_number, body, () =>
        review(Number(pull_number), { onLines: [{ ...body, in_reply_to_id: Number(comment_id) }] }),
      ),
    "checks/list-for-ref": ({ ref }) =>
      service.fineGrained
        ? { status: 403, body: { message: "Resource not accessible by personal access token" } }
        : { value: { check_runs: checks.filter(({ head_sha }) => head_sha === ref) } },
    "actions/list-workflow-runs-for-repo": (_, query) => ({
      value: { workflow_runs: checks.filter(({ head_sha }) => head_sha === query.head_sha) },
    }),
    "actions/list-jobs-for-workflow-run": ({ run_id }) => ({
      value: { jobs: checks.filter(({ id }) => id === Number(run_id)) },
    }),
    "repos/get-combined-status-for-ref": () => ({ value: { statuses: [] } }),
    "actions/download-job-logs-for-workflow-run": ({ job_id }) => ({
      status: 302,
      headers: { location: `${service.url}/storage/${job_id}` },
    }),
  };

  function answer(request) {
    const { url, query, headers, body } = request;
    if (url.pathname.startsWith("/storage/"))
      return { body: checks.find(({ id }) => url.pathname.endsWith(`/${id}`)).log };
    if (headers.authorization !== `token ${TOKEN}`) return { status: 401, body: { message: "Bad credentials" } };
    if (url.pathname === "/api/graphql") {
      const find = (id) => [...issues, ...comments, ...reviews, ...lines].find(({ node_id }) => node_id === id);
      return { body: { data: { nodes: body.variables.ids.map((id) => ({ editor: find(id).editor ?? null })) } } };
    }
    const operation = operationFor(request, url.pathname.replace(/^\/api\/v3/, ""));
    if ((operation.values.repo ?? "shop") !== "shop") return NOT_FOUND;
    const { list, value, status = 200, ...rest } = operations[operation.operationId](operation.values, query, body);
    if (!list && !value) return { status, ...rest };
    const page = list ? paged(list, url, 30) : { body: value };
    const etag = `"${createHash("sha1").update(JSON.stringify(page.body)).digest("hex")}"`;
    if (headers["if-none-match"] === etag) return { status: 304 };
    return { status, ...rest, headers: { etag, ...page.headers }, body: described(operation, status, page.body) };
  }
  const service = await startService(answer, (seconds) => ({
    status: 403,
    headers: { "retry-after": seconds },
    body: { message: "You have exceeded a secondary rate limit." },
  }));

  const isOurs = ({ body }) => body.startsWith("<!-- superagent");
  return Object.assign(service, {
    name: "github",
    settings: { github: { repository: "acme/shop", url: `${service.url}/api/v3`, token: TOKEN } },
    limitOfPost: 65_536,
    open: (fields) => open(fields).number,
    comment,
    review,
    issue: issueOf,
    say(text, { from, thread = open({ from: "author", ago: 86_400_000 }).number, addressed = true, ago } = {}) {
      comment(thread, `${addressed ? "@superagent " : ""}${text}`, from, ago);
      return thread;
    },
    /** Changes the newest text that holds these words. */
    edit(before, after, by) {
      const one = [...issues, ...comments, ...lines].findLast((it) => it.body?.includes(before) && !isOurs(it));
      const updated_at = iso(Math.max(Date.now(), Date.parse(one.updated_at) + 1000));
      Object.assign(one, { body: one.body.replace(before, after), updated_at, editor: by ? userOf(by) : one.user });
    },
    mention: "@superagent",
    posts: (number) =>
      on(comments, number)
        .filter(isOurs)
        .map(({ body }) => body),
    label(number, from = "me") {
      const { user: actor, ...made } = stamp(from);
      events.push({ ...made, actor, event: "labeled", label: { name: "superagent" }, issue: touch(number, made) });
    },
    /** Returns our findings: those on lines, each with its place, and the comments that list the others. */
    findings: (number) => ({
      onLines: on(lines, number)
        .filter(isOurs)
        .map(({ path, line, body }) => [`${path}:${line}`, body]),
      listed: [...on(reviews, number), ...on(comments, number)]
        .map(({ body }) => body)
        .filter((body) => body.includes("<!-- review")),
    }),
    pulls: () => issues.filter(({ branch }) => branch),
    reviewLine: (number, path, body, from) => review(number, { from, onLines: [{ path, line: 1, body }] }).id,
    lineReplies: (_number, id) => lines.filter((line) => line.in_reply_to_id === id).map(({ body }) => body),
    failCheck: (_number, head_sha, name, log) =>
      checks.push({
        id: ++lastId,
        head_sha,
        name,
        log,
        status: "completed",
        conclusion: "failure",
        app: { slug: "github-actions" },
      }),
    end: (number, merged) =>
      Object.assign(issueOf(number), { state: "closed", merged_at: merged ? iso(Date.now()) : null }),
  });
}
