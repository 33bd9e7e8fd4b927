import { between, odds } from "./chance";

/** A chat service that delivers late, twice, out of order or not at all, and loses its answers. */
export class Chat {
  messages = [];
  posts = [];
  /** The keys of those that it has been told are stored. */
  acknowledged = new Set();

  constructor(world) {
    this.world = world;
  }

  say(message) {
    const { time, faults } = this.world;
    // What is confidential goes to no pull request, and this world has no forge.
    const arrival = {
      key: `m${this.messages.length}`,
      at: time.now,
      place: "slack:eng",
      confidential: true,
      ...message,
    };
    this.messages.push(arrival);
    const copies = odds(faults.chat) ? between(0, 3) : 1;
    for (let copy = 0; copy < copies; copy++)
      time.after(odds(faults.chat) ? between(0, 5000) : 0, () => this.hand(this.inbox, arrival).catch(() => {}));
    return arrival;
  }

  async hand(inbox, arrival) {
    if (!inbox) return;
    await inbox.receive(arrival);
    this.acknowledged.add(arrival.key);
  }

  channelOf({ clock }) {
    const mayFail = async () => {
      await clock.sleep(between(5, 100));
      if (odds(this.world.faults.chat)) throw this.world.count("chat errors", new Error("The service is down."));
    };
    return {
      check: () => mayFail().then(() => ({ source: "chat", account: "bot", places: ["slack:eng"], now: 0 })),
      catchUp: async ({ read = 0 }, inbox) => {
        await mayFail();
        const { length } = this.messages;
        for (const arrival of this.messages.slice(Math.max(0, read - 2), length)) await this.hand(inbox, arrival);
        return { read: String(length) };
      },
      listen: (inbox) => new Promise(() => (this.inbox = inbox)),
      send: async (post) => {
        await mayFail();
        // Like a real channel, it first looks for its own copy.
        if (!this.posts.some(({ install, id }) => install === post.install && id === post.id)) this.posts.push(post);
        await mayFail();
        return "sent";
      },
    };
  }
}
