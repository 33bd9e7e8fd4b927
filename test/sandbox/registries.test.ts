import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { never, TICKET } from "../support/device";
import { serveWeb } from "../support/endpoint";
import {
  fileServer,
  locked,
  makeWheel,
  serveLocally,
  serveSecure,
  setHome,
  startNpmRegistry,
  startPrivateIndex,
  WHEEL,
} from "../support/registries";
import { scratchFolder, writeFiles } from "../support/repository";
import { openSandbox } from "../support/sandbox";

const HELLO = "hello\n[Exit code 0.]";
const SUCCESS = /\[Exit code 0.\]$/;
const crate = (name, more = "") => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n${more}`;
const pom = (name, more) =>
  `<project><modelVersion>4.0.0</modelVersion><groupId>team</groupId><artifactId>${name}</artifactId><version>1</version><packaging>pom</packaging>${more}</project>`;
const parent = (group, name, version) =>
  `<parent><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></parent>`;
const cacheOf = (tree) => join(tree.path, "../../cache");

test("cargo's own registry opens once a command has made a crate, and the cache holds only downloads", async () => {
  const tree = await openSandbox();
  await tree.command("true");
  writeFiles(tree.path, { "Cargo.toml": crate("shop", '[dependencies]\nitoa = "1"'), "src/lib.rs": "" });
  expect((await tree.command("CARGO_NET_RETRY=0 cargo -q fetch")).text).toBe("[Exit code 0.]");
  expect(readdirSync(join(cacheOf(tree), "cargo")).filter((name) => !name.startsWith(".package-cache"))).toEqual([
    "git",
    "registry",
  ]);
});

test("cargo uses the person's mirror and certificate, and the mirror's download host", async () => {
  const folder = scratchFolder();
  writeFiles(folder, { "greeting-1.0.0/Cargo.toml": crate("greeting"), "greeting-1.0.0/src/lib.rs": "" });
  const archive = execFileSync("tar", ["-cz", "greeting-1.0.0"], { cwd: folder });
  const files = await serveWeb(fileServer({ "/greeting/1.0.0/download": archive }), "127.0.0.3");
  const cksum = createHash("sha256").update(archive).digest("hex");
  const index = await serveSecure(
    fileServer({
      "/config.json": JSON.stringify({ dl: files.url }),
      "/gr/ee/greeting": JSON.stringify({ name: "greeting", vers: "1.0.0", deps: [], features: {}, cksum }),
    }),
  );
  setHome({
    "ca.pem": index.certificate,
    ".cargo/config.toml": `source.crates-io.replace-with = "mirror"\nhttp.cainfo = "ca.pem"
      registries.mirror = { index = "sparse+${index.url}/", token = "planted" }`,
  });
  const tree = await openSandbox({ "Cargo.toml": crate("shop", '[dependencies]\ngreeting = "1"'), "src/lib.rs": "" });
  expect((await tree.command("cargo -q check && ! grep -r plante[d] ~")).text).toBe("[Exit code 0.]");
});

test("Maven reaches its own repository, and Java's home and temporary folder are the sandbox's", async () => {
  const tree = await openSandbox({ "pom.xml": pom("shop", parent("org.apache", "apache", "33")) });
  expect((await tree.command("mvn -q validate")).text).toMatch(SUCCESS);
  expect(existsSync(join(cacheOf(tree), "maven/repository/org/apache/apache/33"))).toBe(true);
  const shown = 'java -XshowSettings:properties -version 2>&1 | grep -cFe "user.home = $HOME" -e "tmpdir = $TMPDIR"';
  expect((await tree.command(shown)).text).toBe("2\n[Exit code 0.]");
});

test("Maven uses the person's mirror without its password, also on a host where npm has a login", async () => {
  const mirror = await serveSecure(fileServer({ "/maven/team/base/1/base-1.pom": pom("base", "") }));
  setHome({
    "ca.pem": mirror.certificate,
    ".npmrc": `cafile=~/ca.pem\n@a:registry=${mirror.url}/npm/\n//${mirror.host}/npm/:_authToken=planted`,
    ".m2/settings.xml": `<settings>
      <servers><server><id>m</id><username>me</username><password>planted</password></server></servers>
      <mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>${mirror.url}/maven</url></mirror></mirrors>
    </settings>`,
  });
  const tree = await openSandbox({ "pom.xml": pom("shop", parent("team", "base", "1")) });
  expect((await tree.command("mvn -q validate && ! grep -r plante[d] ~")).text).toMatch(SUCCESS);
  expect(mirror.seen.filter(({ headers }) => headers.authorization)).toEqual([]);
});

test("Gradle downloads in one ticket while its daemon is alive in another", async () => {
  const tree = await openSandbox({
    "gradle.properties": "org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "settings.gradle": "",
    "build.gradle": `repositories { mavenCentral() }
      def jars = configurations.detachedConfiguration(dependencies.create("org.hamcrest:hamcrest-core:1.3"))
      println jars.singleFile.name`,
  });
  expect((await tree.command("gradle -q help")).text).toContain("hamcrest-core-1.3.jar");
  const other = "ffffffffffff";
  await tree.device.prepare(other, null, never);
  const run = (call) => tree.device.run(other, { call: "c1", approvals: [], job: "j1", ...call }, never);
  await run({ op: "start", command: "gradle -q help" });
  await tree.device.waitForJobEnd(other, "j1");
  const { text } = await run({ op: "look", offset: 0 });
  await tree.device.endJobs(other);
  expect(text).toContain("hamcrest-core-1.3.jar");
  expect(readdirSync(join(cacheOf(tree), "gradle"))).toEqual(["caches-0", "caches-1", "wrapper"]);
});

test("Go has the person's settings, and its downloads can be deleted and used from a copy", async () => {
  const folder = scratchFolder();
  const module = "module team.invalid/greeting\n";
  const root = "team.invalid/greeting@v1.0.0";
  writeFiles(folder, { [`${root}/go.mod`]: module, [`${root}/a.go`]: "package greeting" });
  const zip = "import sys, zipfile\nwith zipfile.ZipFile('zip', 'w') as z: [z.write(f) for f in sys.argv[1:]]";
  execFileSync("python3", ["-c", zip, `${root}/go.mod`, `${root}/a.go`], { cwd: folder });
  const served = { info: '{"Version":"v1.0.0"}', mod: module, zip: readFileSync(join(folder, "zip")) };
  const proxy = await serveWeb(({ url }, response) => response.end(served[url.split(".").at(-1)]));
  setHome({
    ".config/go/env": `GOPROXY=${proxy.url}\nGOSUMDB=off\nGOPRIVATE=own.invalid\nGOFLAGS=-trimpath\nGOTOOLCHAIN=local\n`,
  });
  const project = { "go.mod": "module shop\nrequire team.invalid/greeting v1.0.0\n" };
  const download = "go mod download team.invalid/greeting";
  const [first, second] = [await openSandbox(project), await openSandbox(project)];
  expect((await first.command(`${download} && go env GOPRIVATE GOFLAGS GOTOOLCHAIN`)).text).toBe(
    "own.invalid\n-trimpath -modcacherw\nlocal\n[Exit code 0.]",
  );
  await first.device.endJobs(TICKET);
  expect(execFileSync("find", [cacheOf(first), "-type", "d", "!", "-perm", "-u+w"], { encoding: "utf8" })).toBe("");
  cpSync(cacheOf(first), cacheOf(second), { recursive: true, verbatimSymlinks: true });
  rmSync(cacheOf(first), { recursive: true });
  expect((await second.command(`GOPROXY=off ${download}`)).text).toBe("[Exit code 0.]");
});

test.each([
  ["npm", "npm install --no-audit", "node"],
  ["pnpm", "corepack pnpm@10.20.0 install", "node"],
  // Scripts often start another Yarn, which must not wait for the first.
  ["Yarn 1", "npx --yes yarn@1.22.22 install", "npx --yes yarn@1.22.22 -s exec -- yarn -s node 2>/dev/null"],
  ["Yarn Berry", "touch yarn.lock; corepack yarn@4.9.2 install", "corepack yarn@4.9.2 node"],
])("%s installs from a scope's registry, with the person's certificate and login", async (_tool, install, node) => {
  const registry = await startNpmRegistry(locked(serveLocally, "Bearer planted"), "@team/greeting");
  const { COREPACK_NPM_REGISTRY } = process.env;
  setHome(
    {
      "ca.pem": registry.certificate,
      ".npmrc": `cafile=~/ca.pem\n@team:registry=${registry.url}/\n//${registry.host}/:_authToken=planted`,
    },
    { COREPACK_NPM_REGISTRY },
  );
  const tree = await openSandbox({ "package.json": '{ "dependencies": { "@team/greeting": "1.0.0" } }' });
  expect((await tree.command(install)).text).toMatch(SUCCESS);
  expect((await tree.command(`${node} -p 'require("@team/greeting")'`)).text).toBe(HELLO);
});

test("Yarn Berry uses the registry of the person's .yarnrc.yml, on this machine", async () => {
  const registry = await startNpmRegistry();
  const { COREPACK_NPM_REGISTRY } = process.env;
  setHome({ ".yarnrc.yml": `npmRegistryServer: ${registry.url}\nnpmAuthToken: planted` }, { COREPACK_NPM_REGISTRY });
  const tree = await openSandbox({
    "package.json": '{ "packageManager": "yarn@4.9.2", "dependencies": { "greeting": "1.0.0" } }',
  });
  expect((await tree.command("corepack yarn install && ! grep plante[d] ~/.yarnrc.yml")).text).toMatch(SUCCESS);
  expect(registry.seen.map(({ url }) => basename(url))).toContain("greeting-1.0.0.tgz");
});

test.each(["extra-index-url", "find-links"])("pip has the person's %s", async (option) => {
  const empty = await serveWeb(fileServer({}));
  const extra = await startPrivateIndex(serveSecure);
  const wheels = scratchFolder();
  writeFiles(wheels, { [WHEEL]: makeWheel() });
  const place = option === "find-links" ? wheels : `${extra.url}/team/simple`;
  setHome({
    ".config/pip/pip.conf": `[global]\nindex-url = ${empty.url}\n${option} = ${place}\ntrusted-host = ${extra.host}`,
  });
  const tree = await openSandbox();
  expect((await tree.command("python3 -m pip -qq install --target v greeting")).text).toMatch(SUCCESS);
});

test("Poetry installs into the project's .venv", async () => {
  const tree = await openSandbox({
    "pyproject.toml": "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.8'\nsix = '*'",
  });
  expect((await tree.command("poetry -q install && .venv/bin/python -c 'import six'")).text).toBe("[Exit code 0.]");
  expect(readdirSync(join(cacheOf(tree), "poetry"))).not.toContain("virtualenvs");
});
