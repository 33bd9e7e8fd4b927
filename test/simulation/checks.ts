import { isDeepStrictEqual } from "node:util";
import { MemoryLog, NO_CACHE } from "../../src/store/memory-log";
import { STRANGER } from "./people";
import { openJournal } from "./world";

const ACTIONS_THAT_GIVE_A_MESSAGE = ["accept", "attach"];

/** What must hold after every step. Each failure is named by the first word given to `expect`. */
export class Checks {
  commands = new Set();
  /** A second view, built from the bytes on the disk alone. */
  replay;
  checked = {};
  parsed = new Map();

  constructor(world, people, slots) {
    Object.assign(this, { world, people, slots });
  }

  expect(name, holds, details) {
    if (!holds) this.failure ??= { name, details };
  }

  /** Checks something that happens and leaves no trace in the store. */
  observe(what, subject) {
    if (what === "unopenable") this.expect("opens", false, subject.stack);
    if (what === "running") this.expect("slots", subject <= this.slots, `${subject} tickets use the device.`);
    if (what === "work") this.expect("stopped", !this.people.stopped.has(subject), `Work is done for ${subject}.`);
    if (what === "request") this.expect("requests", !findRequestFault(subject), findRequestFault(subject));
    if (what === "landing") this.checkLanding(subject);
    if (what !== "command") return;
    this.expect("commands", !this.commands.has(subject), `${subject} has run twice.`);
    this.commands.add(subject);
  }

  /** The branch has just moved over a commit for each of the steps. */
  checkLanding(steps) {
    const { trees, passed, head } = this.world.repository;
    const changes = trees.get(head);
    this.expect("landing once", new Set(changes).size === changes.length, `The branch has ${changes}.`);
    this.expect("landing checked", passed.has(head), `The checks have not passed on ${changes}.`);
    for (const { ticket } of steps)
      this.expect("landing after a stop", !this.people.stopped.has(ticket), `${ticket} was stopped, and has landed.`);
  }

  /** Reads a log's complete records from the simulated disk. */
  records(folder) {
    const { bytes } = this.world.files.get(`store/${folder}/000000000000.log`) ?? {};
    if (!bytes) return [];
    bytes.records ??= bytes
      .toString()
      .split("\n")
      .slice(0, -1)
      .map((line) => this.parsed.get(line) ?? this.parsed.set(line, JSON.parse(line.slice(9))).get(line));
    return bytes.records;
  }

  async afterStep() {
    const { world, people, checked } = this;
    const { journal } = world.host ?? {};
    if (!journal) return;
    const { view } = journal;
    const acknowledged = world.chat.acknowledged.size + people.acknowledged.size;
    const state = {
      journal,
      revision: view.revision,
      acknowledged,
      stops: people.stopped.size,
      posts: world.chat.posts.length + people.taken.length,
    };
    if (Object.keys(state).every((key) => state[key] === checked[key])) return;
    // Rows that have not changed were checked when they last did.
    const since = journal === checked.journal ? checked.revision : 0;
    this.checked = state;

    for (const [channel, keys] of [
      ["slack", world.chat.acknowledged],
      ["cli", people.acknowledged],
    ])
      for (const key of keys)
        this.expect("triggers", view.triggers.count("key = ?", key) === 1, `${channel} ${key} is not stored once.`);
    for (const trigger of view.triggers.where("revision > ?", since)) this.checkTrigger(view, trigger);
    for (const ticket of view.tickets.where("revision > ?", since)) this.checkInbox(view, ticket);
    this.expect("slots", view.tickets.count("status = 'running'") <= this.slots, "Too many tickets are running.");
    for (const id of people.stopped)
      this.expect(
        "stopped",
        ["stopped", "closed"].includes(view.tickets.get(id).status),
        `${id} is ${view.tickets.get(id).status}.`,
      );
    this.checkReplies();
    await this.checkReplay(journal, since);
  }

  checkTrigger(view, { id, status, sender, handedBack }) {
    const current = view.evaluations.current(id);
    // One evaluation may make two tickets.
    const one =
      current.length === 1 ||
      (current.length === 2 && current.every(({ action, at }) => action === "accept" && at === current[0].at));
    this.expect(
      "evaluations",
      status === "evaluated" ? one : current.length === 0,
      `${id} is ${status}${handedBack ? ", handed back," : ""} with ${current.length}.`,
    );
    const acted = current.some(({ action }) => action !== "ignore");
    this.expect(
      "strangers",
      !(acted && sender?.id === STRANGER && !this.people.admitted.has(id)),
      `${id} was acted on.`,
    );
  }

  checkInbox(view, { id, session, status }) {
    if (this.people.erased.has(id)) return;
    const heard = this.records(`sessions/${session}`).flatMap(({ kind, evaluation }) =>
      kind === "message" ? evaluation : [],
    );
    const given = view.evaluations
      .where("ticket = ? ORDER BY seq", id)
      .filter(({ action }) => ACTIONS_THAT_GIVE_A_MESSAGE.includes(action));
    const upTo = status === "done" ? Infinity : (heard.at(-1) ?? 0);
    // A message that was taken away again may or may not have come first.
    const due = given.filter((one) => heard.includes(one.id) || (one.id < upTo && one.current)).map((one) => one.id);
    this.expect("inbox", isDeepStrictEqual(heard, due), `${id}, ${status}, has heard ${heard} and not ${due}.`);
  }

  checkReplies() {
    const { world, people } = this;
    // These texts are said once, and the others may be due again.
    const said = [...world.chat.posts, ...people.taken].flatMap(({ thread, text }) =>
      (text.match(/^(Received as ticket \w+|\w+ #\d+)/gm) ?? []).map((words) => `${thread} ${words}`),
    );
    const doubled = said.find((words, index) => said.indexOf(words) < index);
    this.expect("replies", !doubled, `${doubled} was said twice.`);
  }

  async checkReplay(journal, since) {
    const { view } = journal;
    // The journal is being rewritten, and the view is built anew afterwards.
    if (view.erasures.count("1") > 0) return void (this.replay?.close(), (this.replay = undefined));
    const records = this.records("journal").slice(0, view.revision);
    if (!this.replay || this.replay.view.revision > view.revision) {
      await this.replay?.close();
      this.replay = await openJournal(new MemoryLog(), NO_CACHE);
    }
    this.replay.applyRecords(records.slice(this.replay.view.revision));
    const tables = Object.values(view).flatMap((table) => (table.upsert ? table.name : []));
    const query = tables
      .map(
        (name) =>
          `SELECT '${name}', count(*), (SELECT group_concat(body) FROM ${name} WHERE revision > ?1) FROM ${name}`,
      )
      .join(" UNION ALL ");
    const [shown, replayed] = [journal, this.replay].map(({ snapshot }) => snapshot.sql.query(query, since));
    const other = shown.find((row, index) => !isDeepStrictEqual(row, replayed[index]));
    this.expect(
      "replay",
      !other && records.length === view.revision,
      `The view differs from the journal, in ${other?.[0]}.`,
    );
  }

  /** Describes some work that is still to be done, if there is any. */
  unfinished() {
    const { world, people } = this;
    const view = world.host?.journal.view;
    if (!view || people.sending > 0) return "No host answers.";
    if (world.lander?.isRecording) return "A landing is not recorded.";
    const [trigger] = view.triggers.where("status != 'evaluated'");
    const [ticket] = view.tickets.where("status IN ('queued', 'running', 'waiting') OR stopping");
    const [reply] = view.replies.where("delivered = 0 AND body ->> 'channel' != 'editor'");
    const message = world.chat.messages.find(({ key }) => !view.findTriggerId("slack", key));
    const left = trigger ?? ticket ?? reply ?? message ?? view.erasures.where("1")[0] ?? view.mergeQueue.all()[0];
    return left && JSON.stringify(left);
  }
}

function findRequestFault({ messages }) {
  let open = [];
  for (const { role, text, call, calls = [] } of messages) {
    if (typeof text !== "string") return "A message has no text.";
    if (role === "tool" && open.shift() !== call) return "A result is not that of the next call.";
    if (role !== "tool" && open.length > 0) return "A call has no result.";
    if (calls.some((one) => !/^\{[^]*\}$/.test(one.arguments))) return "Arguments are not a JSON object.";
    if (role === "assistant") open = calls.map(({ id }) => id);
  }
  if (open.length > 0) return "A call has no result.";
  return messages.at(-1).role === "assistant" ? "The last message is the assistant's." : undefined;
}
