import { expect, test } from "vitest";
import { commandLine } from "../support/cli";
import { finish, gate, HELLO, refuse, serve, startModel } from "../support/endpoint";
import { writeFiles } from "../support/repository";

test("run exits with 3 when an outage is long, and the next host finishes the ticket", async () => {
  const down = await serve((_body, response) => refuse(response, 503, "Down for repairs.", { "retry-after": "3600" }));
  const cli = commandLine({ env: { SUPERAGENT_BASE_URL: down.url } });
  const args = ["run", "--new", "--key", "once", "--json", HELLO];
  const { code, stdout, stderr } = await cli.run(args);
  expect(code).toBe(3);
  expect(stderr).toMatch(/Down for repairs[^]*10 minutes or more/);
  const { id, outage } = JSON.parse(stdout);
  expect(outage).toMatchObject({ provider: new URL(down.url).host, role: "worker" });

  const later = await cli.run(args, { env: { SUPERAGENT_BASE_URL: (await startModel()).url } });
  expect([later.code, JSON.parse(later.stdout)]).toMatchObject([0, { id, status: "done" }]);
});

test("an outage of another ticket's model ends run only if that ticket has the last slot", async () => {
  const refused = gate();
  const down = await serve((_body, response) => {
    refuse(response, 503, "Down for repairs.", { "retry-after": "3600" });
    refused.open();
  });
  const { url } = await startModel({
    worker: ({ text }) =>
      text.includes(HELLO) ? refused.passed.then(() => finish("Done.")) : { status: 400, message: "Too hard." },
  });
  const cli = commandLine({ env: { SUPERAGENT_BASE_URL: url } });
  const settings = { "superagent.model.endpoints": { other: { baseUrl: down.url } } };
  writeFiles(cli.home, { "settings.json": JSON.stringify(settings) });
  const { id } = JSON.parse((await cli.run(["run", "--new", "--json", "A hard job"])).stdout);
  await cli.json("resume", id, "--model", "other");

  const args = ["run", "--new", "--json", HELLO];
  expect(await cli.run(args)).toMatchObject({ code: 0, stderr: expect.stringContaining("Down for repairs") });
  const { code, stdout } = await cli.run(args, { env: { SUPERAGENT_MAX_WORKERS: "1" } });
  expect([code, JSON.parse(stdout)]).toMatchObject([3, { status: "queued", outage: { tickets: [id] } }]);
});
