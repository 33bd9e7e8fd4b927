import { between, odds } from "./chance";

/** A chat service that delivers late, twice, out of order or not at all, and loses its answers. */
export class Chat {
  messages = [];
  posts = [];
  /** The keys of the messages that the runtime has confirmed as stored. */
  acknowledged = new Set();

  constructor(world) {
    this.world = world;
  }

  say(message) {
    const { time, faults } = this.world;
    // What is confidential goes to no pull request, and this world has no forge.
    const incoming = {
      key: `m${this.messages.length}`,
      at: time.now,
      place: "slack:eng",
      confidential: true,
      ...message,
    };
    this.messages.push(incoming);
    const copies = odds(faults.chat) ? between(0, 3) : 1;
    for (let copy = 0; copy < copies; copy++)
      time.after(odds(faults.chat) ? between(0, 5000) : 0, () => this.deliver(this.inbox, incoming).catch(() => {}));
    return incoming;
  }

  async deliver(inbox, incoming) {
    if (!inbox) return;
    await inbox.receive(incoming);
    this.acknowledged.add(incoming.key);
  }

  channelOf({ clock }) {
    const mayFail = async () => {
      await clock.sleep(between(5, 100));
      if (odds(this.world.faults.chat)) throw this.world.count("chat errors", new Error("The service is down."));
    };
    return {
      testConnection: () => mayFail().then(() => ({ source: "chat", account: "bot", places: ["slack:eng"], now: 0 })),
      catchUp: async ({ read = 0 }, inbox) => {
        await mayFail();
        const { length } = this.messages;
        for (const incoming of this.messages.slice(Math.max(0, read - 2), length)) await this.deliver(inbox, incoming);
        return { read: String(length) };
      },
      listen: (inbox) => new Promise(() => (this.inbox = inbox)),
      send: async (post) => {
        await mayFail();
        // Like a real channel, this one first looks for an earlier copy of the post.
        if (!this.posts.some(({ install, id }) => install === post.install && id === post.id)) this.posts.push(post);
        await mayFail();
        return "sent";
      },
    };
  }
}
