import { between, odds } from "./chance";
import { simulatedBatches } from "./landing";

export const BASE = { kind: "commit", commit: "0".repeat(40), head: "0".repeat(40), branch: "main" };

/** A command is `work MILLISECONDS NAME`. Files outlast a process, and jobs do not. */
export function simulatedDevice(world, { clock }) {
  const jobs = new Map();
  const jobsOf = (ticket) => jobs.get(ticket) ?? jobs.set(ticket, new Map()).get(ticket);
  const endJobs = (ticket) => jobsOf(ticket).forEach((job) => job.over.abort());
  const inUse = new Set();
  const busy = async (ticket) => {
    world.observe("work", ticket);
    await clock.sleep(between(1, 20));
  };
  const calls = {
    write(ticket, { call }) {
      world.edits.set(ticket, (world.edits.get(ticket) ?? 0) + 1);
      return { kind: "result", call, outcome: "ok", text: "Wrote it." };
    },
    start(ticket, { call, job: id, command, hosts, approvals }) {
      if (hosts.some((host) => !approvals.some(({ subject }) => subject === host)))
        return { kind: "asked", permission: { kind: "hosts", hosts } };
      world.observe("command", command);
      const job = { live: true, over: new AbortController() };
      job.ended = clock.sleep(Number(command.split(" ")[1]), job.over.signal).then(() => void (job.live = false));
      jobsOf(ticket).set(id, job);
      return { kind: "started", call, job: id };
    },
    look(ticket, { op, call, job: id }) {
      const job = jobsOf(ticket).get(id);
      if (op === "stop") job?.over.abort();
      const mark = { id, offset: 0, ended: op === "stop" || !job?.live };
      const text = mark.ended ? `Job ${id} has ended.` : `Still running as job ${id}.`;
      return call === undefined
        ? { kind: "note", text, job: mark }
        : { kind: "result", call, outcome: "ok", text, job: mark };
    },
    stop: (ticket, call) => calls.look(ticket, call),
    commit(ticket, { since = BASE.commit }) {
      if (odds(world.faults.device)) throw world.count("device errors", new Error("git has failed."));
      endJobs(ticket);
      const edits = world.edits.get(ticket) ?? 0;
      const commit = edits.toString(16).padStart(40, "0");
      const files = edits > 0 ? [{ path: "a.txt", change: "added" }] : [];
      const patchId = edits > 0 ? commit : undefined;
      return { kind: "committed", commit, files, changed: commit !== since, verify: ["test"], patchId };
    },
    describeChange: (ticket, { call }) =>
      odds(world.faults.device)
        ? { kind: "result", call, outcome: "error", text: "The diff is too long." }
        : { kind: "result", call, outcome: "ok", text: `The diff of ticket ${ticket}.` },
    read: (_ticket, { call }) => ({ kind: "result", call, outcome: "ok", text: "A line." }),
    restack(ticket, { errand }) {
      world.repository.bases.set(ticket, errand.onto.commit);
      world.edits.set(ticket, world.edits.get(ticket) + 1);
      return world.count("returns to a Worker", { kind: "restacked", conflicts: [], moved: true });
    },
    verify(ticket, { commit, mayReturn }) {
      if (odds(0.5)) return { kind: "checked", role: "verify", command: "test", exitCode: 0, text: "" };
      const fails = odds(world.faults.device);
      const label = fails ? "failing" : "verified";
      if (!fails) world.repository.noteVerified(ticket, commit);
      const evidence = { label, proven: false, failsOnBase: false, altered: [], commit, checks: [] };
      return { kind: "judged", evidence, ...(fails && mayReturn && { complaint: "The checks failed." }) };
    },
  };
  return {
    async prepare(ticket) {
      world.observe("running", inUse.add(ticket).size);
      await busy(ticket);
      const fresh = !world.edits.has(ticket);
      if (fresh) world.edits.set(ticket, 0);
      const worktree = { path: `/worktrees/${ticket}`, branch: `superagent/${ticket.slice(0, 8)}`, base: BASE };
      return { worktree, fresh, warnings: [], briefing: `Ticket ${ticket}.`, tools: [] };
    },
    async run(ticket, call) {
      const entry = calls[call.op](ticket, call);
      await busy(ticket);
      return entry;
    },
    isJobRunning: (ticket, job) => jobsOf(ticket).get(job)?.live ?? false,
    waitForJobEnd: async (ticket, job) => jobsOf(ticket).get(job)?.ended,
    async endJobs(ticket) {
      endJobs(ticket);
      await clock.sleep(between(1, 20));
      inUse.delete(ticket);
    },
    listChanges: async () => [],
    readRunningOutput: async () => [],
    getOutputMarker: async () => String(clock.now()),
    readSpecialists: async () => ({ specialists: [], problems: [] }),
    getKnownSecrets: () => [],
    readSecrets: async () => [],
    branches: { remove: async () => {}, commitWorktree: async () => undefined },
    batches: simulatedBatches(world, clock),
    openRemote: () => ({ fetchDefaultBranch: async () => BASE }),
  };
}
