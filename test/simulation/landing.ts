import { between, choose, createHash, odds, pick } from "./chance";

const TARGET = { checkout: "/shop", branch: "main" };
const hash = (text) => createHash("sha1").update(text).digest("hex");
const toChange = ({ ticket, commit }) => `${ticket}@${commit}`;

/** The person's repository. A tree is a list of changes, and a commit's id is also its tree's. */
export class Repository {
  /** The commits on which the checks have passed. */
  passed = new Set();
  /** The commit that each rebased ticket is on. */
  bases = new Map();

  constructor(root) {
    this.root = this.head = root;
    this.trees = new Map([[root, []]]);
  }

  add(parent, change) {
    const commit = hash(`${parent} ${change}`);
    this.trees.set(commit, [...this.trees.get(parent), change]);
    return commit;
  }

  noteVerified(ticket, commit) {
    this.passed.add(this.add(this.bases.get(ticket) ?? this.root, toChange({ ticket, commit })));
  }

  /** One pair of changes in `pairs` clashes, and always the same ones. */
  clashes(commit, changes, pairs) {
    const isBad = (one, other) =>
      one !== other && parseInt(hash(`${pairs}${[one, other].sort()}`).slice(-4), 16) % pairs === 0;
    return changes.some((one) => this.trees.get(commit).some((other) => isBad(toChange(one), other)));
  }
}

/** The device's part of the merge queue. Its checks fail for some pairs of changes, and at times for no reason. */
export function simulatedBatches(world, clock) {
  const { repository } = world;
  const work = async (ms, signal) => {
    await clock.sleep(between(1, ms), signal);
    signal?.throwIfAborted();
    if (odds(world.faults.device)) throw world.count("device errors", new Error("git has failed."));
  };
  return {
    hasCommit: async () => !odds(world.faults.device),
    keep: () => work(20),
    async addChanges({ onto, changes }, signal) {
      await work(20, signal);
      if (repository.clashes(onto, [changes], 12)) return world.count("conflicts", { kind: "conflict" });
      const commit = repository.add(onto, toChange(changes));
      return { kind: "added", commit, tree: commit, lockfiles: [] };
    },
    async check({ commit, tickets, consent }, signal) {
      if (!consent.allowed.includes("test") && odds(world.faults.device))
        return { kind: "asked", permission: { kind: "command", command: "test", why: "There is no sandbox." } };
      await work(2000, signal);
      if (repository.clashes(commit, tickets, 6) || odds(world.faults.device))
        return world.count("red batches", { kind: "judged", failure: "The checks failed." });
      repository.passed.add(commit);
      return { kind: "judged" };
    },
  };
}

/** A person who says yes to results, and their process, which makes the calls that a real one makes to land a batch. */
export class Lander {
  /** The branch has moved, and the owner has yet to record that. */
  isRecording = false;

  constructor(world, people) {
    Object.assign(this, { world, people });
  }

  start() {
    const { world, people } = this;
    const repeat = async (ms, act) => {
      for (;;) await world.time.wait(between(1, ms)).then(act);
    };
    for (let left = between(4, 7); left > 0; left--)
      void people.send({ text: `Change ${left}.`, thread: `cli:change${left}`, directive: { action: "accept" } });
    void repeat(5000, () => world.calm || this.act());
    void repeat(2000, () => this.follow());
  }

  async act() {
    const { world, people } = this;
    const { repository } = world;
    const results = world.host?.journal.view.tickets.where("status = 'done'").filter(({ evidence }) => evidence) ?? [];
    const ticket = pick(results)?.id ?? "none";
    const landings = results.map(({ id, evidence }) => ({ ...TARGET, ticket: id, commit: evidence.commit }));
    // What the person has read may be out of date by the time that they act.
    await world.time.wait(pick([0, 2000]));
    await choose(
      [6, () => people.attempt("enqueue", { landings, head: repository.head, immediately: odds(0.5) })],
      [1, () => (repository.head = repository.add(repository.head, `person@${world.time.now}`))],
      [1, () => people.send({ text: "One more thing.", directive: { action: "attach", ticket } })],
      [0.5, () => people.attempt("dequeue", { tickets: [ticket] })],
      [2, () => people.attend()],
    );
  }

  async follow() {
    const { world, people } = this;
    const { head } = world.repository;
    const { entries = [], batches = [] } = (await people.attempt("mergeQueue")) ?? {};
    const batch = batches.find((one) => one.head === head);
    if (batch) await this.land(batch).catch(() => undefined);
    else if (entries.some((entry) => entry.head !== head)) await people.attempt("reportTip", { ...TARGET, head });
  }

  async land({ id, checkout, head, steps }) {
    const { world, people } = this;
    const { repository, time } = world;
    const pause = async () => {
      if (!world.calm && odds(0.2)) void world.count("stops in a landing", people.stop(pick(steps).ticket));
      if (odds(world.faults.crash * 5)) world.crash();
      await time.wait(between(1, 500));
    };
    await world.call("claimBatch", { id, checkout });
    await pause();
    if (!world.calm && odds(0.1)) return world.call("refuseBatch", { id, checkout, reason: "A hook refused." });
    await world.call("claimBatch", { id, checkout });
    await pause();
    const { batches } = await world.call("mergeQueue");
    if (!batches.some((batch) => batch.id === id) || repository.head !== head) return;

    const landings = steps.map((step) => {
      const from = repository.head;
      const to = (repository.head = repository.add(from, toChange(step)));
      const closure = { how: "squashed", branch: TARGET.branch, commit: to };
      return world.count("landings", {
        ticket: step.ticket,
        closure,
        landed: step.commit,
        change: { ...TARGET, from, to },
      });
    });
    world.observe("landing", steps);
    this.isRecording = true;
    await pause();
    const record = () =>
      world.call("closeBatch", { landings }).then(
        () => true,
        () => false,
      );
    // A process that is killed before it has noted the owner's answer sends the landings again.
    while (!(await record()) || odds(world.faults.crash * 10)) await time.wait(300);
    this.isRecording = false;
  }
}
