import { expect, onTestFinished, vi } from "vitest";
import { call, decide, finish, scripted, write } from "./endpoint";
import { makeRepository } from "./repository";
import { startSuperagent } from "./runtime";
import { startEmail } from "./services/email";
import { startFeishu } from "./services/feishu";
import { startGitHub } from "./services/github";
import { startGitLab } from "./services/gitlab";
import { addRemote } from "./services/remote";
import { startSlack } from "./services/slack";

export const SERVICES = {
  github: startGitHub,
  gitlab: startGitLab,
  feishu: startFeishu,
  slack: startSlack,
  email: startEmail,
};

/** Accepts what is addressed to us, as the prompt asks. */
export const addressedOnlyRouter = ({ triggers }) =>
  decide(...triggers.map(({ id, overheard }) => ({ trigger: id, action: overheard ? "ignore" : "accept" })));

export const GREET = [
  write("greet.txt", "Hello\n"),
  call("finish", { summary: "It greets.", details: "The long story." }),
];

export function channelSettings(services, more = {}) {
  const all = services.map(({ settings }) => settings);
  const user = all.flatMap(({ people }) => people?.user ?? []);
  return Object.assign({ pollSeconds: 0.2 }, ...all, more, { people: { user, ...more.people } });
}

/** Starts the runtime on a repository with a real remote, connected to mocks of the named services. */
export async function startWithChannels(
  names,
  { repo = makeRepository(), channels, before, scripts = {}, settings, ...script } = {},
) {
  const remote = addRemote(repo);
  const services = await Promise.all(names.map((name) => SERVICES[name](remote)));
  before?.(...services);
  const app = await startAnotherInstall(services, {
    repo,
    channels,
    settings,
    worker: scripted({ "Add a greeting": GREET, ...scripts }),
    ...script,
  });
  return { app, remote, service: services[0], ...Object.fromEntries(services.map((one) => [one.name, one])) };
}

/** Starts another installation of Superagent on the same services, with a store of its own. */
export async function startAnotherInstall(services, { repo, channels, settings, ...script }) {
  const values = (more) => ({ ...settings, "superagent.channels": { [repo]: channelSettings(services, more) } });
  const app = await startSuperagent({
    repo,
    router: addressedOnlyRouter,
    worker: () => finish("Done."),
    settings: values(channels),
    ...script,
  });
  const health = async () => (await app.call("status")).channels;
  const connected = () =>
    expect.poll(async () => [...new Set((await health()).map(({ state }) => state))]).toEqual(["connected"]);
  await connected();
  for (const { isLive } of services) if (isLive) await expect.poll(isLive).toBe(true);
  return Object.assign(app, {
    health,
    connected,
    texts: async () => (await app.list("triggers")).map(({ text }) => text),
    reasons: async () => (await app.list("evaluations")).map(({ reason }) => reason),
    /** Resolves once no reply is left to send on a remote channel. */
    sentAll: () =>
      expect
        .poll(async () =>
          (await app.list("replies")).filter(
            ({ delivered, channel }) => !delivered && !["editor", "cli"].includes(channel),
          ),
        )
        .toEqual([]),
    async change(more) {
      app.setUp(values(more));
      await app.call("retry");
    },
  });
}

/** Moves the clock on, for both the runtime and the mocks. */
export function passTime(ms) {
  const now = Date.now.getMockImplementation?.() ?? Date.now;
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
}

export const FIX_SCRIPTS = {
  "has failed": [write("greet.txt", "Hello.\n"), finish("Added the full stop.")],
  "Say who": [write("greet.txt", "Hello, world.\n"), finish("It names the world.")],
};

export async function waitForPullRequest(forge) {
  await expect.poll(forge.pulls).not.toEqual([]);
  return forge.pulls().at(-1);
}

export const firstTicket = async (app) => (await app.list("tickets"))[0];
