import { between, choose, odds, pick } from "./chance";
import { BASE } from "./device";

export const STRANGER = "slack:stranger";

/** Simulated people, who act through the API and the chat, and remember what they were told. */
export class People {
  /** The keys of the messages that `send` has acknowledged. */
  acknowledged = new Set();
  /** The tickets whose stop was acknowledged, and that nobody has resumed since. */
  stopped = new Set();
  /** The strangers' triggers that the people have let in. */
  admitted = new Set();
  erased = new Set();
  taken = [];
  resumes = 0;
  sending = 0;
  sent = 0;

  constructor(world) {
    this.world = world;
  }

  /** A refusal or a crash is an ordinary answer. */
  attempt = (name, input) => this.world.call(name, input).catch(() => undefined);

  async act() {
    const view = this.world.host?.journal.view;
    const any = (table) => pick(view?.[table].where("1") ?? [])?.id ?? "none";
    const text = () => (odds(0.08) ? "stop" : `Always message ${this.sent++}.`);
    const chat = (more) =>
      this.world.chat.say({ thread: `slack:eng:${between(1, 3)}`, text: text(), addressed: odds(0.8), ...more });
    await choose(
      [4, () => chat({ sender: "slack:member", trust: "writer" })],
      [1.5, () => chat({ sender: STRANGER })],
      [
        3,
        () =>
          this.send({
            text: text(),
            thread: `cli:${between(1, 2)}`,
            directive: odds(0.4) ? { action: "accept" } : undefined,
          }),
      ],
      [1, () => this.stop(any("tickets"))],
      [1, () => this.resume(any("tickets"))],
      [0.4, () => this.attempt("pause", { paused: odds(0.4) })],
      [
        0.8,
        () =>
          this.place(
            any("triggers"),
            pick([{ action: "accept" }, { action: "ignore" }, { action: "attach", ticket: any("tickets") }]),
          ),
      ],
      [0.2, () => this.attempt("discard", { ticket: any("tickets") })],
      [0.15, () => this.erase(any("tickets"))],
      [2, () => this.attend()],
    );
  }

  /** A client that gets no answer sends again, with the same key. */
  async send(message) {
    const key = `k${this.sent++}`;
    this.sending++;
    while (!(await this.attempt("send", { channel: "cli", key, base: BASE, ...message })) && !message.directive?.ticket)
      await this.world.time.wait(300);
    if (!message.directive?.ticket) this.acknowledged.add(key);
    this.sending--;
  }

  async stop(ticket) {
    const before = this.resumes;
    const stopped = await this.attempt("stop", { ticket });
    if (stopped && before === this.resumes && before % 2 === 0) this.stopped.add(stopped.id);
  }

  /** `resumes` is odd while a resume is under way. */
  async resume(ticket, send = () => this.attempt("resume", { ticket })) {
    if (this.resumes % 2 === 1) return;
    this.resumes++;
    this.stopped.delete(ticket);
    await send();
    this.resumes++;
  }

  async place(trigger, placement) {
    this.admitted.add(trigger);
    // Overruling a stop resumes its ticket.
    const { evaluations = [] } = (await this.attempt("outcome", { trigger })) ?? {};
    const stop = evaluations.find(({ action }) => action === "stop");
    const send = () => this.attempt("place", { trigger, placement });
    return stop ? this.resume(stop.ticket, send) : send();
  }

  erase(ticket) {
    this.erased.add(ticket);
    return this.attempt("erase", { ticket });
  }

  /** Reads the replies, and answers every need. */
  async attend() {
    const waiting = (await this.attempt("undelivered", { channel: "cli" })) ?? [];
    this.taken.push(...((await this.attempt("take", { replies: waiting.map(({ id }) => id) })) ?? []));
    for (const { id: need, kind, ticket, trigger, choices } of (await this.attempt("needs"))?.rows ?? []) {
      const choice = choices?.some(({ id }) => id === "deny") && odds(0.5) ? "deny" : "allow";
      if (choices && choice === "allow") this.admitted.add(trigger);
      if (choices) await this.attempt("choose", { need, choice });
      else if (kind === "routing") await this.place(trigger, { action: pick(["retry", "ignore"]) });
      else if (kind === "model") await this.attempt("retry");
      else if (kind === "answer")
        await this.send({ text: `Answer ${this.sent++}`, directive: { action: "attach", ticket } });
    }
  }
}
