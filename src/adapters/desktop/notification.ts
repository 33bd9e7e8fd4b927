import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { inheritedEnvironment } from "../process/environment";

const TIMEOUT_MS = 10_000;
const SESSION_VARIABLES = ["DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];

const APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

/** Windows shows a toast only for an application that it knows, so this one is sent as PowerShell's. */
const POWERSHELL_SCRIPT = [
  "$ErrorActionPreference = 'Stop'",
  "$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]",
  "$xml = $manager::GetTemplateContent('ToastText02')",
  "$lines = $xml.GetElementsByTagName('text')",
  "$lines.Item(0).InnerText = $env:SUPERAGENT_TITLE",
  "$lines.Item(1).InnerText = $env:SUPERAGENT_TEXT",
  "$notifier = $manager::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\\WindowsPowerShell\\v1.0\\powershell.exe')",
  "$notifier.Show([Windows.UI.Notifications.ToastNotification]::new($xml))",
].join("; ");

interface NotifierCommand {
  file: string;
  args: string[];
  env?: NodeJS.ProcessEnv;
}

/** Returns false if the platform's program is missing or fails, as on a machine with no desktop. */
export function showDesktopNotification(title: string, text: string): Promise<boolean> {
  const { file, args, env } = buildCommand(title, text.replaceAll("\0", ""));
  const session = Object.fromEntries(SESSION_VARIABLES.map((name) => [name, process.env[name]]));
  const options = { env: { ...inheritedEnvironment(), ...session, ...env }, timeout: TIMEOUT_MS, windowsHide: true };
  return promisify(execFile)(file, args, options).then(
    () => true,
    () => false,
  );
}

/** The texts are arguments or variables, and never part of a script. */
function buildCommand(title: string, text: string): NotifierCommand {
  if (process.platform === "darwin") return { file: "osascript", args: ["-e", APPLESCRIPT, "--", title, text] };
  if (process.platform === "win32") {
    const args = ["-NoProfile", "-NonInteractive", "-Command", POWERSHELL_SCRIPT];
    return { file: "powershell.exe", args, env: { SUPERAGENT_TITLE: title, SUPERAGENT_TEXT: text } };
  }
  // notify-send expands backslash escapes in the body, and the desktop then reads the body as markup.
  const body = text.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return { file: "notify-send", args: ["--app-name=Superagent", "--", title, body] };
}
