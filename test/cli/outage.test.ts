import { expect, test } from "vitest";
import { commandLine } from "../support/cli";
import { HELLO, refuse, serve, startModel } from "../support/endpoint";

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
