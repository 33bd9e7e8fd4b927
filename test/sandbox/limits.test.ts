import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { commandLine, commandLineWithModel } from "../support/cli";
import { never, TICKET } from "../support/device";
import { call, finish, scripted, serveWeb } from "../support/endpoint";
import { checkoutState, git, makeRepository, readText, scratchFolder, writeFiles } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";
import { openSandbox, processesWith, SANDBOX, setVariables } from "../support/sandbox";

const ON = { env: { SUPERAGENT_SANDBOX: "on" } };

test("nothing outside the worktree can be written, by path, by link or by command", async () => {
  const [shown, hidden] = [scratchFolder(), scratchFolder()];
  const tree = await openSandbox(undefined, undefined, { "superagent.sandbox.readable": [shown] });
  const other = (await tree.device.prepare("ffffffffffff", null, never)).worktree.path;
  const before = checkoutState(tree.repo);
  const targets = [shown, hidden, other, tree.repo, join(tree.repo, ".git/objects"), dirname(tree.path)];
  for (const [n, target] of targets.entries()) {
    await tree.command(`echo x > "${target}/planted"; ln -s "${target}" link${n}; echo x > link${n}/planted`);
    for (const path of [join(target, "planted"), `link${n}/planted`])
      expect((await tree.run("write", { path, content: "x" })).outcome).toBe("error");
  }
  expect(targets.filter((target) => existsSync(join(target, "planted")))).toEqual([]);
  expect(checkoutState(tree.repo)).toEqual(before);
  await tree.command("echo x > planted");
  expect(readText(tree.path, "planted")).toBe("x\n");
});

test("no planted key and nothing of the store can be read, while the tools beside them run", async () => {
  const home = scratchFolder();
  const keys = {
    ".ssh/id": "planted",
    ".npmrc": "//x/:_authToken=planted",
    ".cargo/credentials": "planted",
    ".local/share/keyring": "planted",
  };
  const tools = {
    ".cargo/bin/a": "echo one",
    ".local/bin/b": "echo two",
    "node/bin/c": '. "$(dirname $0)/../lib/c"',
    "node/lib/c": "echo three",
  };
  writeFiles(home, { ...keys, ...tools });
  for (const tool of Object.keys(tools)) chmodSync(join(home, tool), 0o755);
  const folders = [".cargo/bin", ".local/bin", "node/bin", ""].map((folder) => join(home, folder));
  setVariables({ HOME: home, PATH: [...folders, process.env.PATH].join(":"), GITHUB_TOKEN: "planted" });
  const repo = makeRepository({ ".gitignore": ".env" });
  writeFiles(repo, { ".env": "planted" });
  git(repo, "remote", "add", "origin", "https://me:planted@example.com/x");
  const tree = await openSandbox(undefined, repo);
  const store = join(tree.path, "../..");
  writeFiles(store, { "journal/0.log": "planted", "homes/other/x": "planted" });
  const files = [
    ...Object.keys(keys).map((path) => join(home, path)),
    join(repo, ".env"),
    join(repo, ".git/config"),
    join(store, "journal/0.log"),
    join(store, "homes/other/x"),
  ];
  expect(files.every((file) => readText(file).includes("planted"))).toBe(true);
  const { text } = await tree.command(
    `cat "${files.join('" "')}"; git remote -v; cat /proc/*/environ ~/.npmrc | grep -a plante[d]; ln -s ${files[0]} key`,
  );
  // In place of git's config there is a copy with no login.
  expect([text.includes("planted"), text.match(/No such file/g).length]).toEqual([false, files.length - 1]);
  expect((await tree.run("read", { path: "key" })).outcome).toBe("error");
  expect((await tree.command("a; b; c")).text).toBe("one\ntwo\nthree\n[Exit code 0.]");
});

test("a checkout inside a readable folder stays hidden, and so do the machine's sockets", async () => {
  const [shown, socket] = [scratchFolder(), join(scratchFolder(), "service.sock")];
  const service = createServer((client) => client.end("planted"));
  await once(service.listen(socket), "listening");
  onTestFinished(() => void service.close());
  const repo = makeRepository({ ".gitignore": ".env" }, join(shown, "project"));
  writeFiles(shown, { "project/.env": "planted", tool: "visible" });
  const tree = await openSandbox(undefined, repo, { "superagent.sandbox.readable": [shown] });
  const { text } = await tree.command(
    `cat ${shown}/tool ${repo}/.env; socat - UNIX-CONNECT:${socket}; git log --format=%s`,
  );
  expect(text).toMatch(/^visiblecat: .*No such file.*\n.*No such file.*\nStart\n/);
});

test("an unapproved server cannot be reached; one click opens it for the repository", async () => {
  const [web, tracker] = await Promise.all(
    ["127.0.0.2", "127.0.0.4"].map((address) => serveWeb((_request, response) => response.end("reached"), address)),
  );
  const get = call("start", { command: `curl -sf ${web.url}` });
  const app = await startSuperagent({
    repo: makeRepository({ "tool.sh": `curl -s ${tracker.url} >/dev/null; curl -s --noproxy '*' ${web.url}; exit 1` }),
    settings: SANDBOX,
    worker: scripted({ First: [call("start", { command: "sh tool.sh" }), get, get], Second: [get] }),
  });
  const asked = await app.run("First", NEW);
  expect([asked.need.permission.hosts, web.seen]).toEqual([[web.host], []]);
  const { tickets } = await app.choose(asked, "allow");
  expect(await app.results(tickets[0])).toEqual([
    expect.stringContaining(`blocked ${tracker.host}`),
    expect.stringContaining(`blocked ${web.host}`),
    "reached\n[Exit code 0.]",
    "Finished.",
  ]);
  await app.restart();
  expect((await app.results(await app.ticket("Second", NEW)))[0]).toBe("reached\n[Exit code 0.]");
  expect(tracker.seen).toEqual([]);
});

test("a service on this machine answers only once it is asked for and allowed", async () => {
  const service = await serveWeb((_request, response) => response.end("reached"));
  const command = `node -e "fetch('${service.url}').then((r) => r.text()).then(console.log, () => console.log('refused'))"`;
  const asking = call("start", { command, hosts: [service.url] });
  const app = await startSuperagent({
    settings: SANDBOX,
    worker: scripted({ Work: [call("start", { command }), asking, asking] }),
  });
  const again = await app.choose(await app.run("Work", NEW), "deny");
  expect(service.seen).toEqual([]);
  const { tickets } = await app.choose(again, "allow");
  expect((await app.results(tickets[0])).map((text) => text.slice(0, 7))).toEqual([
    "refused",
    "Not run",
    "reached",
    "Finishe",
  ]);
});

test("the runtime runs no hook, filter or config that a Worker wrote", async () => {
  const mark = join(scratchFolder(), "ran");
  const repo = makeRepository({ "a.txt": "a", "clean.sh": "cat", ".gitattributes": "*.txt filter=own\n" });
  git(repo, "update-index", "--add", "--cacheinfo", `160000,${git(repo, "rev-parse", "HEAD")},sub`);
  git(repo, "commit", "-m", "Add a submodule");
  writeFiles(repo, { "sub/.keep": "" });
  for (const setting of [
    ["core.hooksPath", "hooks"],
    ["filter.own.clean", "sh clean.sh"],
    ["filter.own.smudge", "sh clean.sh"],
  ])
    git(repo, "config", ...setting);
  setVariables({ PATH: `.:${process.env.PATH}` });
  const tree = await openSandbox(undefined, repo);
  const pointer = readText(tree.path, ".git");
  await tree.command(`
    printf '#!/bin/sh\\ntouch ${mark}; cat\\n' > clean.sh; chmod +x clean.sh; echo b > a.txt; mkdir hooks
    for hook in pre-commit post-commit post-checkout post-index-change reference-transaction; do cp clean.sh hooks/$hook; done
    for nested in sub new; do
      mkdir -p $nested; (cd $nested; git init -q; echo '* filter=evil' > .gitattributes; echo 1 > f; git add .
      git -c user.name=a -c user.email=a@example.com commit -qm a; echo 2 > f
      git config filter.evil.clean ../clean.sh; git config core.fsmonitor ../clean.sh)
    done
    cp -r new/.git evil; rm -f .git; echo 'gitdir: evil' > .git; git config core.fsmonitor ./clean.sh; cp clean.sh git`);
  await tree.device.listChanges(TICKET);
  const { files } = await tree.commit();
  await tree.run("search", { pattern: "b" });
  expect(readText(tree.path, ".git")).toBe(pointer);
  rmSync(tree.path, { recursive: true });
  await tree.device.prepare(TICKET, null, never);
  expect(files.map(({ path }) => path)).toEqual(expect.arrayContaining(["a.txt", "clean.sh", "new/f"]));
  expect(existsSync(mark)).toBe(false);
});

test("a command that prints 1 GB leaves memory flat and disk use bounded", async () => {
  const peaks = [];
  const measure = () => {
    const pids = [
      owner.pid,
      ...processesWith("comm", "superagent").filter((pid) => processesWith("mounts", cli.home).includes(pid)),
    ];
    peaks.push(pids.map((pid) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1])));
  };
  const cli = await commandLineWithModel(
    {
      worker: scripted({
        Print: [
          call("start", { command: "true" }),
          () => (
            measure(),
            call("start", {
              command: "echo first; yes 'a line of output' | head -c 1000000000; echo; echo last",
              wait: 600,
            })
          ),
          ({ results }) => (measure(), finish(results[1].replace(/(a line.*\n)+/g, ""))),
        ],
      }),
    },
    ON,
  );
  const owner = await cli.serve();
  const { stdout } = await cli.run(["run", "--new", "Print"]);
  expect(stdout).toMatch(/^first\n[^]*About 999,98\d,\d+ bytes are cut here[^]*\nlast\n\[Exit code 0.\]/);
  expect(peaks[1].map((kB, n) => kB - peaks[0][n] < 100_000)).toEqual([true, true]);
  const output = join(cli.store(), "output");
  expect(statSync(join(output, readdirSync(output)[0], "j2.log")).size).toBeLessThanOrEqual(16_000_000);
});

test("kill -9 of the runtime ends all that is in the sandbox, a detached process and the proxy included", async () => {
  const temporary = scratchFolder();
  const worker = () => call("start", { command: "setsid sleep 8641 & sleep 8642", wait: 600 });
  const cli = await commandLineWithModel({ worker }, { env: { ...ON.env, TMPDIR: temporary, LC_TEST: temporary } });
  const host = cli.start(["run", "--new", "Sleep"]);
  await expect.poll(() => processesWith("cmdline", "sleep\x008641")).toHaveLength(1);
  await host.kill();
  await expect.poll(() => processesWith("environ", `LC_TEST=${temporary}`)).toEqual([]);
});

test("without bubblewrap doctor says what to install, and a command asks on the command line", async () => {
  const bin = scratchFolder();
  writeFiles(bin, { bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1" });
  chmodSync(join(bin, "bwrap"), 0o755);
  const worker = scripted({ Work: [call("start", { command: "echo ran" }), ({ results }) => finish(results[0])] });
  const cli = await commandLineWithModel({ worker }, { env: { ...ON.env, PATH: `${bin}:${process.env.PATH}` } });
  expect((await cli.run(["doctor"])).stdout).toMatch(
    /warn +sandbox .*Permission denied.*bubblewrap, socat and ripgrep/,
  );
  const { code, stderr } = await cli.run(["run", "Work"]);
  expect([code, stderr]).toEqual([3, expect.stringContaining("$ echo ran")]);
  const [{ ticket, choices }] = await cli.json("needs");
  expect(choices).toEqual(["retry", "allow", "prefix", "ticket", "always", "deny"]);
  await cli.json("choose", ticket, "prefix");
  await cli.serve();
  await expect.poll(async () => (await cli.json("replies")).at(-1).text).toBe("ran\n[Exit code 0.]");
  expect(await cli.json("approvals")).toMatchObject([{ id: "prefix:echo ran" }]);
  expect((await commandLine(ON).run(["doctor"])).stdout).toMatch(/ok +sandbox +it works/);
});
