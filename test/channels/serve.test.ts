import { join } from "node:path";
import { expect, test } from "vitest";
import { addressedOnlyRouter, GREET } from "../support/channels";
import { commandLineWithModel } from "../support/cli";
import { scripted } from "../support/endpoint";
import { makeRepository, scratchFolder, writeFiles } from "../support/repository";
import { startGitLab } from "../support/services/gitlab";
import { addRemote } from "../support/services/remote";
import { TOKEN } from "../support/services/server";

test("serve takes its secrets from the environment, survives kill -9, and is steered from the command line", async () => {
  const [repo, folder] = [makeRepository(), scratchFolder()];
  const gitlab = await startGitLab(addRemote(repo));
  const channels = { ".": { pollSeconds: 0.2, gitlab: { project: "acme/shop", url: gitlab.url } } };
  writeFiles(folder, { "settings.json": JSON.stringify({ "superagent.channels": channels }) });
  const config = ["--config", join(folder, "settings.json")];
  const cli = await commandLineWithModel(
    { router: addressedOnlyRouter, worker: scripted({ greeting: GREET }) },
    { repo },
  );
  const env = { GITLAB_TOKEN: TOKEN };
  expect(await cli.run(["doctor", ...config])).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/FAIL +gitlab .*GITLAB_TOKEN/),
  });
  expect((await cli.run(["doctor", ...config], { env })).stdout).toMatch(
    /ok +gitlab +acme\/shop · me\nok +remote .*main/,
  );

  writeFiles(folder, { "stray.json": JSON.stringify({ "superagent.channels": { [`${repo}-typo`]: channels["."] } }) });
  expect((await cli.run(["doctor", "--config", join(folder, "stray.json")])).stdout).toMatch(
    /warn +channels .*-typo, and none for/,
  );

  const { id } = await cli.json("run", "Add a greeting");
  expect(await cli.run(["pr", id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("No forge is connected"),
  });
  const serve = async () => {
    const server = cli.start(["serve", ...config], { env });
    await expect.poll(() => server.seen.stderr).toContain("gitlab is connected");
    return server;
  };
  const first = await serve();
  expect(await cli.json("pr", id)).toMatchObject({ pull: { channel: "gitlab", number: 1 } });
  await first.kill();
  const thread = gitlab.say("What is this?", { from: "stranger" });
  const second = await serve();
  await expect.poll(() => second.seen.stderr).toContain("gitlab:stranger is not allowed");
  expect((await cli.run(["needs"])).stdout).toMatch(/> What is this\?[^]*superagent choose T2 always/);
  await cli.json("choose", "T2", "always");
  await expect.poll(() => gitlab.posts(thread)).toHaveLength(2);
  expect(await cli.json("channels")).toEqual([{ channel: "gitlab", state: "connected", detail: "acme/shop · me" }]);
  expect((await second.kill("SIGTERM")).code).toBe(0);
});
