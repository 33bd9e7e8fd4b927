import { git } from "../repository";
import { paged, startService, TOKEN } from "./server";

const USERS = ["me", "writer", "stranger", "author", "project_7_bot_review"];
const userOf = (username) => ({ id: USERS.indexOf(username) + 1, username });
const TOUCH_MS = 60_000;

/** GitLab's REST API for the project acme/shop. Issues and merge requests share one sequence of numbers here. */
export async function startGitLab(remote) {
  const [subjects, jobs] = [[], []];
  let lastId = 1000;
  const time = (ago = 0) => new Date(Date.now() - ago).toISOString();
  const subjectOf = (iid) => subjects[iid - 1];

  function open({ from = "me", ago, branch, body = "", ...fields }) {
    const iid = subjects.length + 1;
    const kind = branch ? "merge_requests" : "issues";
    const web_url = `${service.url}/acme/shop/-/${kind}/${iid}`;
    const times = { created_at: time(ago), updated_at: time(ago) };
    subjects.push({
      iid,
      number: iid,
      kind,
      web_url,
      state: "opened",
      title: "A matter",
      body,
      branch,
      author: userOf(from),
      labels: [],
      events: [],
      discussions: [],
      ...times,
      ...fields,
    });
    if (branch) git(remote.bare, "update-ref", `refs/merge-requests/${iid}/head`, remote.head(branch));
    return subjects.at(-1);
  }
  function note(iid, body, { from = "me", ago, discussion, ...fields } = {}) {
    const subject = subjectOf(iid);
    const made = { id: ++lastId, body, author: userOf(from), system: false, created_at: time(ago), ...fields };
    if (discussion) subject.discussions.find(({ id }) => id === discussion).notes.push(made);
    else subject.discussions.push({ id: `d${made.id}`, notes: [made] });
    if (Date.parse(made.created_at) - Date.parse(subject.updated_at) > TOUCH_MS) subject.updated_at = made.created_at;
    return made;
  }
  const shown = ({
    iid,
    web_url,
    state,
    title,
    body,
    author,
    labels,
    confidential,
    created_at,
    updated_at,
    branch,
    fork,
    target = "main",
    pipeline = null,
  }) => ({
    ...{ iid, web_url, state, title, description: body, author, labels, confidential, created_at, updated_at },
    ...(branch && {
      source_branch: branch,
      target_branch: target,
      source_project_id: fork ? 2 : 1,
      target_project_id: 1,
      sha: remote.head(branch),
      head_pipeline: pipeline,
      diff_refs: service.diffIsLate
        ? null
        : { base_sha: remote.head(target), start_sha: remote.head(target), head_sha: remote.head(branch) },
    }),
  });
  function write(text, make) {
    if (/^\/\w+(\s|$)/m.test(text.replaceAll("\r", ""))) throw new Error("That would run a quick action.");
    return { status: 201, wrote: true, body: make() };
  }

  function openPull({ source_branch: branch, target_branch: target, title, description: body }, fork) {
    if (fork !== Boolean(service.pushesToFork))
      return { status: 400, body: { message: { source_branch: ["does not exist"] } } };
    if (subjects.some((one) => one.branch === branch)) return { status: 409, body: { message: ["It exists"] } };
    return write(body, () => shown(open({ branch, target, title, body, fork })));
  }

  const routes = {
    "GET ": () => ({ body: { id: 1, only_allow_merge_if_all_discussions_are_resolved: service.threadsBlock } }),
    "GET /members/all/(\\d+)": ([id]) =>
      Number(id) <= 2 ? { body: { access_level: 30 } } : { status: 404, body: { message: "404 Not found" } },
    "GET /(issues|merge_requests)": ([kind], { updated_after = "", source_branch }) => ({
      list: subjects
        .filter(
          (one) =>
            one.kind === kind && one.updated_at >= updated_after && (!source_branch || one.branch === source_branch),
        )
        .sort((a, b) => b.updated_at.localeCompare(a.updated_at))
        .map(shown),
    }),
    "POST /merge_requests": (_, __, fields) => openPull(fields, false),
    "GET /\\w+/(\\d+)": ([iid]) => ({ body: shown(subjectOf(iid)) }),
    "GET /\\w+/(\\d+)/discussions": ([iid]) => ({ list: subjectOf(iid).discussions }),
    "GET /issues/(\\d+)/resource_label_events": ([iid]) => ({ list: subjectOf(iid).events }),
    "POST /\\w+/(\\d+)(?:/discussions/(\\w+))?/notes": ([iid, discussion], _, { body }) =>
      write(body, () => note(iid, body, { discussion })),
    "POST /merge_requests/(\\d+)/discussions"([iid], _, { body, ...fields }) {
      const position = Object.fromEntries(
        Object.entries(fields).map(([name, value]) => [/\[(\w+)\]/.exec(name)[1], value]),
      );
      const { head_sha, new_path, old_path, new_line, old_line } = position;
      const isShown = ({ line, oldLine }) => line === Number(new_line) && oldLine === (old_line && Number(old_line));
      if (!old_path || !remote.diffLines(head_sha, new_path).some(isShown))
        return { status: 400, body: { message: '400 Bad request - Note {:line_code=>["must be a valid line code"]}' } };
      return write(body, () => ({ id: `d${note(iid, body, { resolvable: true, position }).id}` }));
    },
    "DELETE /\\w+/(\\d+)/notes/(\\d+)"([iid, id]) {
      for (const one of subjectOf(iid).discussions) one.notes = one.notes.filter((kept) => kept.id !== Number(id));
      return { status: 204 };
    },
    "GET /repository/commits/(\\w+)": ([sha]) => ({
      body: { parent_ids: git(remote.bare, "rev-parse", `${sha}^@`).split("\n") },
    }),
    "GET /pipelines/(\\d+)/jobs": ([id]) => ({ list: jobs.filter(({ pipeline }) => pipeline === Number(id)) }),
    "GET /jobs/(\\d+)/trace": ([id]) => ({ body: jobs.find((job) => job.id === Number(id)).log }),
  };

  function answer({ method, url, query, headers, body }) {
    if (headers.authorization !== `Bearer ${TOKEN}`) return { status: 401, body: { message: "401 Unauthorized" } };
    if (url.pathname === "/api/v4/user") return { body: userOf("me") };
    if (url.pathname === "/api/v4/projects/me%2Fshop") return { body: { id: 2, forked_from_project: { id: 1 } } };
    if (url.pathname === "/api/v4/projects/2/merge_requests" && body.target_project_id === 1)
      return openPull(body, true);
    for (const [route, handle] of Object.entries(routes)) {
      const match = new RegExp(`^${route.replace(" ", " /api/v4/projects/acme%2Fshop")}$`).exec(
        `${method} ${url.pathname}`,
      );
      if (!match) continue;
      const { list, ...reply } = handle(match.slice(1), query, body);
      return list ? paged(list, url, 20) : reply;
    }
    throw new Error("There is no such route.");
  }
  const service = await startService(answer, (seconds) => ({
    status: 429,
    headers: { "retry-after": seconds },
    body: "Retry later",
  }));

  const ours = (discussions) =>
    discussions
      .flatMap(({ notes }) => notes.map(({ body }) => body))
      .filter((body) => body.startsWith("<!-- superagent"));
  return Object.assign(service, {
    name: "gitlab",
    settings: { gitlab: { project: "acme/shop", url: service.url, token: TOKEN } },
    limitOfPost: 1_000_000,
    open: (fields) => open(fields).iid,
    say(text, { thread = open({ from: "author", ago: 86_400_000 }).iid, addressed = true, from, ago } = {}) {
      note(thread, `${addressed ? "@superagent " : ""}${text}`, { from, ago });
      return thread;
    },
    /** Changes the newest text that holds these words. */
    edit(before, after, by) {
      const texts = subjects.flatMap((subject) =>
        [subject, ...subject.discussions.flatMap(({ notes }) => notes)].map((one) => ({ subject, one })),
      );
      const { subject, one } = texts.findLast((it) => it.one.body.includes(before) && !it.one.body.startsWith("<!--"));
      one.body = one.body.replace(before, after);
      subject.updated_at = time();
      if (one === subject)
        note(subject.iid, "changed the description", { from: by ?? one.author.username, system: true });
    },
    mention: "@superagent",
    posts: (iid) => ours(subjectOf(iid).discussions.filter(({ notes }) => !notes[0]?.position)),
    label(iid, from = "me") {
      Object.assign(subjectOf(iid), { labels: ["superagent"], updated_at: time() });
      subjectOf(iid).events.push({
        id: ++lastId,
        action: "add",
        user: userOf(from),
        label: { name: "superagent" },
        created_at: time(),
      });
    },
    /** Returns our findings: those on lines, each with its place, and the notes that list the others. */
    findings(iid) {
      const notes = subjectOf(iid)
        .discussions.flatMap(({ notes }) => notes)
        .filter(({ body }) => body.includes("<!-- review"));
      return {
        onLines: notes.flatMap(({ position, body }) =>
          position ? [[`${position.new_path}:${position.new_line}`, body]] : [],
        ),
        listed: notes.flatMap(({ position, body }) => (position ? [] : body)),
      };
    },
    pulls: () => subjects.filter(({ branch }) => branch),
    reviewLine: (iid, new_path, body, from) =>
      `d${note(iid, body, { from, resolvable: true, position: { new_path, new_line: 1 } }).id}`,
    lineReplies: (iid, id) => ours(subjectOf(iid).discussions.filter((one) => one.id === id)),
    failCheck(iid, sha, name, log) {
      subjectOf(iid).pipeline = { id: ++lastId, sha, status: "failed" };
      jobs.push({ pipeline: lastId, id: ++lastId, name, log, allow_failure: false });
    },
    end: (iid, merged) => Object.assign(subjectOf(iid), { state: merged ? "merged" : "closed" }),
  });
}
