import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Worktrees } from "../../src/adapters/device/worktrees";
import { findCheckout } from "../../src/adapters/git/checkout";
import { basicAuthorization } from "../../src/adapters/sandbox/logins";
import { probeSandbox } from "../../src/adapters/sandbox/probe";
import { findPackageRegistries } from "../../src/adapters/sandbox/registries";
import { RunEnvironment } from "../../src/adapters/sandbox/run-environment";
import { serveWeb } from "../support/endpoint";
import { locked, serveLocally, serveSecure, setHome, startNpmRegistry, startPrivateIndex } from "../support/registries";
import { makeRepository, readText, scratchFolder, writeFiles } from "../support/repository";
import { openSandbox } from "../support/sandbox";

const HELLO = "hello\n[Exit code 0.]";
const BASIC = basicAuthorization("me", "p@ss planted");
const base64 = (text) => Buffer.from(text).toString("base64");
const place = ({ url }) => url.replace(/^https?:/, "");
const SEARCH = "cat /proc/*/environ | grep -a plante[d]; grep -rls plante[d] ~ . $TMPDIR";

test.each([
  ["a token over https", serveLocally, "Bearer planted", ["_authToken=${NPM_TOKEN}"]],
  ["_auth over plain http", serveWeb, BASIC, [`_auth="${base64("me:p@ss planted")}"`]],
  ["a password", serveLocally, BASIC, ["username=me", `_password=${base64("p@ss planted")}`]],
])("npm reads a scope's registry with %s, which no command sees", async (_way, serve, authorization, lines) => {
  const registry = await startNpmRegistry(locked(serve, authorization), "@team/greeting");
  const npmrc = [
    `@team:registry=${registry.url}/`,
    "cafile=~/ca.pem",
    ...lines.map((line) => `${place(registry)}/:${line}`),
  ];
  setHome({ ".npmrc": npmrc.join("\n"), "ca.pem": registry.certificate ?? "" }, { NPM_TOKEN: "planted" });
  const tree = await openSandbox({ "package.json": "{}" });
  const install = `npm install --no-audit @team/greeting >/dev/null && node -p 'require("@team/greeting")'`;
  expect((await tree.command(install)).text).toBe(HELLO);
  expect(readText(tree.path, "package-lock.json")).toContain(`"${registry.url}/@team/greeting/-/greeting-1.0.0.tgz"`);
  expect((await tree.command(`${SEARCH}; grep -E '_auth|_password' ~/.npmrc`)).text).toBe("[Exit code 1.]");
});

test.each([
  ["its address, over https", serveSecure, (url) => url.replace("//", "//me:p%40ss%20planted@"), ""],
  [
    ".netrc",
    serveWeb,
    (url) => url,
    'machine other login a password b\nmachine 127.0.0.1 login me password "p@ss planted"',
  ],
])("pip and uv read an index with the login in %s", async (_way, serve, withLogin, netrc) => {
  const index = await startPrivateIndex(locked(serve, BASIC));
  const address = withLogin(`${index.url}/team/simple`);
  setHome({
    ".config/pip/pip.conf": `[global]\nindex-url = ${address}\n[install]\ncert = ~/ca.pem`,
    ".config/uv/uv.toml": `[[index]]\nurl = "${address}"\ndefault = true`,
    ".netrc": netrc,
    "ca.pem": index.certificate ?? "",
  });
  const tree = await openSandbox({
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = ["greeting"]\n',
  });
  const use = "python3 -c 'import greeting; print(greeting.WORD)'";
  expect((await tree.command(`uv run -q --no-python-downloads ${use}`)).text).toBe(HELLO);
  expect(readText(tree.path, "uv.lock")).toContain(`"${index.url}/team/files/`);
  const pip = "python3 -m pip -qq install --disable-pip-version-check --target v greeting";
  expect((await tree.command(`${pip} && PYTHONPATH=v ${use}`)).text).toBe(HELLO);
  expect((await tree.command(`${SEARCH}; true`)).text).toBe("[Exit code 0.]");
});

test("a login goes only with reads of packages under its own origin and path", async () => {
  const other = await serveWeb((_request, response) => response.end(), "127.0.0.2");
  const moves = { "/team/away": `${other.url}/team/moved`, "/team/aside": "/moved" };
  const registry = await serveSecure(({ url }, response) =>
    response.writeHead(moves[url] ? 302 : 200, { location: moves[url] ?? "", "set-cookie": "session=planted" }).end(),
  );
  setHome({
    ".npmrc": `cafile=~/ca.pem\n@team:registry=${registry.url}/team/\n${place(registry)}/team/:_authToken=planted`,
    "ca.pem": registry.certificate,
  });
  const tree = await openSandbox(undefined, undefined, { "superagent.sandbox.hosts": [other.host] });
  const curl = (path, flags = "") => `curl -sSL --path-as-is ${flags} '${registry.url}${path}'`;
  const outside = ["/teammate", "/team/../up", "/team/..%2fup", "/team/..;/up", "/team/-/npm/v1/tokens"];
  const { text } = await tree.command(
    [
      curl("/team/get", "-i -H 'X-HTTP-Method-Override: PUT'"),
      curl("/team/head", "-I"),
      ...["PUT", "POST", "DELETE"].map((method) => curl("/team/write", `-X ${method} -d x`)),
      ...[...outside, ...Object.keys(moves)].map((path) => curl(path)),
      `curl -sS -p ${other.url}/team/tunnelled`,
    ].join(" && "),
  );
  expect(text).toMatch(/\[Exit code 0.\]$/);
  expect(text).not.toContain("planted");
  const seen = [...registry.seen, ...other.seen];
  expect(seen).toHaveLength(15);
  expect(seen.filter(({ headers }) => headers.authorization).map(({ url }) => url)).toEqual([
    "/team/get",
    "/team/head",
    ...Object.keys(moves),
  ]);
  expect(seen[0].headers).not.toHaveProperty("x-http-method-override");
});

test("a login is not sent to a server that the person's certificates do not vouch for", async () => {
  const registry = await serveSecure((_request, response) => response.end());
  setHome({ ".npmrc": `registry=${registry.url}\n${place(registry)}/:_authToken=planted` });
  const tree = await openSandbox();
  expect((await tree.command(`curl -s ${registry.url}/a`)).text).toMatch(/could not be reached: .*certificate/);
  expect(registry.seen).toEqual([]);
});

test("a global npmrc with a login is hidden though its folder is readable, and npm still works", async () => {
  const registry = await startNpmRegistry(locked(serveWeb, "Bearer planted"));
  const prefix = scratchFolder();
  const file = join(prefix, "etc/npmrc");
  writeFiles(prefix, {
    "bin/a": "",
    "lib/a": "",
    "etc/npmrc": `registry=${registry.url}\n${place(registry)}/:_authToken=planted`,
  });
  setHome({ ".npmrc": `globalconfig=${file}` }, { PATH: `${process.env.PATH}:${prefix}/bin` });
  const tree = await openSandbox();
  const command = `cat ${prefix}/lib/a && ! grep -s plante[d] ${file} && npm --globalconfig ${file} view greeting version`;
  expect((await tree.command(command)).text).toBe("1.0.0\n[Exit code 0.]");
});

test("a host with no login is not intercepted", async () => {
  const open = await serveSecure((_request, response) => response.end("reached"), "127.0.0.3");
  setHome({ ".npmrc": `registry=${open.url}\n//127.0.0.2:1/:_authToken=planted\n@a:registry=https://127.0.0.2:1` });
  const tree = await openSandbox({ "ca.pem": open.certificate });
  expect((await tree.command(`curl -sS --cacert ca.pem ${open.url}`)).text).toBe("reached\n[Exit code 0.]");
});

test.each([
  ["trusted", { confined: false, offline: false }, ["Bearer planted"]],
  ["untrusted but online", { confined: true, offline: false }, [undefined]],
  ["offline", { confined: true, offline: true }, []],
])("only a trusted ticket's requests get a login: %s", async (_kind, limits, seen) => {
  const registry = await serveWeb((_request, response) => response.end(), "127.0.0.2");
  setHome({ ".npmrc": `${place(registry)}/:_authToken=planted` });
  const [store, checkout] = [join(scratchFolder(), "store"), makeRepository()];
  const worktrees = new Worktrees(await findCheckout(checkout), join(store, "worktrees"));
  const { worktree } = await worktrees.prepare("abc123", null, [], new AbortController().signal);
  const own = Object.fromEntries(["home", "temporary", "cache", "output"].map((name) => [name, join(store, name)]));
  const settings = () => ({ sandbox: { mode: "on", hosts: [], readable: [] }, browserPath: "" });
  const registries = findPackageRegistries();
  const environment = new RunEnvironment(
    worktree,
    { ...own, store, checkout, programs: resolve("dist") },
    settings,
    () => registries,
    limits,
  );
  onTestFinished(() => environment.close());
  const { executor } = await environment.getProgramExecutor();
  await executor.startJob("j1", `curl -s ${registry.url}/greeting`);
  await executor.waitForJobEnd("j1");
  expect(registry.seen.map(({ headers }) => headers.authorization)).toEqual(seen);
});

test("doctor says which logins work inside, and which do not", async () => {
  const server = "<servers><server><id>m</id><password>planted</password></server></servers>";
  const mirror = "<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://127.0.0.4:1</url></mirror></mirrors>";
  setHome({
    ".npmrc":
      "registry=https://127.0.0.2:1\n//127.0.0.2:1/:_authToken=planted\n@a:registry=http://plain.invalid\n//plain.invalid/:_authToken=planted",
    ".m2/settings.xml": `<settings>${server}${mirror}</settings>`,
  });
  expect((await probeSandbox(resolve("dist"), scratchFolder())).filter((host) => host.includes("login"))).toEqual([
    "plain.invalid (your login is not passed on)",
    "127.0.0.2:1 (your login is added to reads)",
    "127.0.0.4:1 (your login is not passed on)",
  ]);
});
