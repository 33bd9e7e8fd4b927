// `npm start`: the extension in VS Code or code-server, or else the command line.
import { execSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import which from "which";

const { env, platform } = process;
const root = process.cwd();
const folder = env.INIT_CWD ?? root;

function run(program, args, options) {
  const { status, error } = spawnSync(program, args, { stdio: "inherit", ...options });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

function commandLine(...args) {
  run(process.execPath, [`${root}/dist/cli.js`, ...args], { cwd: folder });
}

function openDesktop(code) {
  console.log("Opening Superagent in VS Code.");
  const args = ["--new-window", `--extensionDevelopmentPath=${root}`, folder];
  const options = { env: { ...env, SUPERAGENT_TOUR: "1" } };
  // On Windows it is a batch file, which only a shell can start. No path there holds a double quote.
  if (platform === "win32") run([code, ...args].map((word) => `"${word}"`).join(" "), [], { ...options, shell: true });
  else run(code, args, options);
}

function openServer(server) {
  execSync("npm run --silent package", { stdio: ["ignore", "ignore", "inherit"] });
  // A profile of its own leaves the person's code-server as it is. The paths are relative because some builds' launcher
  // splits arguments at spaces.
  const profile = [
    "config=.cache/editor/config.yaml",
    "user-data-dir=.cache/editor",
    "extensions-dir=.cache/editor/ex",
  ];
  const flags = profile.map((flag) => `--${flag}`);
  run(server, [...flags, "--install-extension", "superagent.vsix", "--force"], { stdio: ["ignore", "ignore", 2] });
  const password = randomBytes(12).toString("hex");
  console.log(`Opening Superagent in code-server, at the address below. The password is ${password}. Ctrl+C ends it.`);
  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-getting-started-override"];
  run(server, [...flags, ...quiet, "--bind-addr=127.0.0.1:0", "--auth=password", "--open", "."], {
    env: { ...env, PASSWORD: password, HASHED_PASSWORD: "", SUPERAGENT_TOUR: "1" },
  });
}

async function stayInTerminal() {
  const settingsFolder = env.SUPERAGENT_HOME || join(env.XDG_CONFIG_HOME || join(homedir(), ".config"), "superagent");
  const hasSettings = existsSync(join(settingsFolder, "settings.json"));
  if (!hasSettings && !env.SUPERAGENT_API_KEY && !env.SUPERAGENT_BASE_URL) return commandLine("tour");
  if (!process.stdin.isTTY) return commandLine("--help");
  const terminal = createInterface(process.stdin, process.stdout);
  const request = await terminal.question("What should be done? ").catch(() => process.exit(130));
  terminal.close();
  commandLine("run", "--", request);
}

const hasScreen = platform !== "linux" || env.DISPLAY || env.WAYLAND_DISPLAY;
const [code, server] = ["code", "code-server"].map((name) => which.sync(name, { nothrow: true }));

if (process.argv.length > 2) commandLine("run", ...process.argv.slice(2));
else if (code && hasScreen) openDesktop(code);
else if (server) openServer(server);
else await stayInTerminal();
