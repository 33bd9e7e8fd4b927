import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectToHub } from "../../src/api/transports/hub-socket";
import { commandLine } from "../support/cli";
import { cloneOf, settingsFile, startCluster } from "../support/cluster";
import { call, finish, gate, scripted, serveWeb } from "../support/endpoint";
import { makeRepository, scratchFolder } from "../support/repository";

const usageError = (words) => ({ code: 2, stdout: "", stderr: expect.stringContaining(words) });

test("a wrong or revoked token gets nothing, and beyond loopback there is only TLS", async () => {
  const cluster = await startCluster();
  const { admin, attached, addresses } = cluster;
  const hub = await cluster.hub();
  const { token } = await admin.json("token", "add", "ada");
  const tokens = {
    wrong: "sa_wrong",
    loop: await cluster.token("l", "loop"),
    device: await cluster.token("d", "device"),
  };
  const connect = (key, endpoint) => connectToHub({ addresses, token: key }, endpoint);
  for (const [key, endpoint, words] of [
    ...["api", "loop", "device"].map((endpoint) => [tokens.wrong, endpoint, "wrong, or has been revoked"]),
    [tokens.loop, "api", "does not open"],
    [tokens.device, "api", "does not open"],
    [tokens.device, "loop", "does not open"],
    [token, "loop", "does not open"],
  ])
    await expect(connect(key, endpoint)).rejects.toThrow(words);
  expect((await fetch(`${addresses[0]}/v1/api`)).status).toBe(404);
  expect(await (await fetch(`${addresses[0]}/health`)).text()).toBe("active\n");
  const rows = await (await cluster.database.open()).query("SELECT record FROM superagent_records");
  expect(JSON.stringify(rows)).not.toContain(token);

  const { peer } = await connect(token, "api");
  expect(await peer.request("status", {})).toMatchObject({ team: { person: "ada" } });
  const forAgent = peer.request("send", { channel: "cli", key: "k", text: "Work", agent: "claude" });
  await expect(forAgent).rejects.toThrow("Outside agents do not run in a team");
  const device = await (await cluster.machine("laptop", { key: token })).start();
  await admin.json("token", "revoke", "ada");
  await peer.closed;
  expect(await device.ended).toMatchObject({ code: 2, stderr: expect.stringContaining("has been revoked") });
  expect(await attached(token).run(["tickets"])).toMatchObject(usageError("has been revoked"));
  expect((await admin.json("token", "list")).map(({ name }) => name)).toEqual(["l", "d"]);

  expect(await admin.run(["serve", "--listen", "0.0.0.0:0"])).toMatchObject(usageError("only on loopback"));
  expect(await commandLine({ env: { SUPERAGENT_HUB: "http://hub.invalid" } }).run(["tickets"])).toMatchObject(
    usageError("expected https://"),
  );
  await hub.kill("SIGTERM");
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(scratchFolder(), name));
  const request = "req -x509 -newkey ed25519 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1".split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const { address } = (await cluster.hub(0, ["--tls-cert", cert, "--tls-key", key])).said();
  const bo = await cluster.token("bo");
  expect(await attached(bo, { env: { SUPERAGENT_HUB: address, NODE_EXTRA_CA_CERTS: cert } }).json("tickets")).toEqual(
    [],
  );
  await expect(connectToHub({ addresses: [address], token: bo }, "api")).rejects.toThrow("self-signed");
});

test("a device keeps to its own repositories, people, hosts and sandbox, whatever the hub allows", async () => {
  const web = await serveWeb((_request, response) => response.end("Page"));
  const marker = join(scratchFolder(), "ran");
  const report = ({ results }) => finish(results.join("\n"));
  const worker = scripted({
    Try: [call("fetch", { url: web.url }), call("start", { command: `touch "${marker}"` }), report],
    Hold: [() => gate().passed],
  });
  const settings = { "superagent.sandbox.mode": "off", "superagent.sandbox.hosts": [web.host] };
  const cluster = await startCluster({ worker }, { settings });
  await cluster.hub();
  const [ada, bo] = [await cluster.person("ada"), await cluster.person("bo")];

  const other = makeRepository({ "other.txt": "Other" });
  const listing = ["--config", settingsFile({ "superagent.device.repositories": [other] })];
  expect(await cluster.attached(ada.key, { repo: cloneOf(cluster.repo) }).run(["device", ...listing])).toMatchObject(
    usageError("does not list the hub's repository"),
  );
  expect(await cluster.attached(ada.key, { repo: other }).run(["send", "Try"])).toMatchObject(
    usageError("another repository"),
  );

  const asking = { env: { SUPERAGENT_SANDBOX: "ask" } };
  const trusting = { "superagent.device.trustApprovals": true };
  const laptop = await cluster.machine("laptop", { key: ada.key, settings: {}, ...asking });
  const [loop, device] = await Promise.all([cluster.loop(), laptop.start()]);
  await bo.send("Try it");
  await expect
    .poll(() => bo.ticket("Try it"))
    .toMatchObject({ status: "waiting", device: null, reason: "It waits for a device that takes tickets from bo." });

  // Bo's own device takes approvals, and he gives them for the whole repository.
  await (await cluster.machine("desk", { key: bo.key, settings: trusting, ...asking })).start();
  await expect
    .poll(async () => {
      for (const { id, choices } of (await bo.call("needs")).rows)
        if (choices)
          await bo.call("choose", {
            need: id,
            choice: choices.some((one) => one.id === "always") ? "always" : "allow",
          });
      return bo.ticket("Try it");
    })
    .toMatchObject({ status: "done" });
  expect([web.seen.length, existsSync(marker)]).toEqual([1, true]);

  const { stdout } = await ada.cli.run(["run", "Try again"]);
  expect(stdout).toMatch(/This device does not allow localhost[^]*This device has no sandbox/);
  expect(web.seen).toHaveLength(1);

  // The device's rule about people also applies to a ticket that the hub has already placed there.
  await device.kill("SIGTERM");
  const same = { key: ada.key, repo: laptop.repo, home: laptop.home };
  await (await cluster.machine("laptop", { ...same, settings: { "superagent.device.people": ["cy"] } })).start();
  const tried = await ada.ticket("Try again");
  expect(await ada.cli.run(["run", "--ticket", tried.id, "More"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Its device takes no tickets from ada"),
  });
  expect(cluster.history(tried.id).join()).not.toContain("takes no tickets");

  await bo.send("Hold");
  await expect.poll(() => cluster.requests.worker.at(-1).messages[1].content).toContain("Hold");
  const { id, movedAt } = await bo.ticket("Hold");
  const { peer } = await connectToHub({ addresses: cluster.addresses, token: ada.key }, "device");
  await expect(peer.request("assignment", { ticket: id, run: movedAt })).rejects.toThrow("not on this device");
  peer.close();

  await loop.kill();
  expect(await bo.call("stop", { ticket: id })).toMatchObject({ status: "stopped" });
  expect((await bo.call("status")).alerts).toEqual([expect.stringContaining("No loop is connected")]);
});
