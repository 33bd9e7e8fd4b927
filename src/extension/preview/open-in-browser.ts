import * as vscode from "vscode";
import type { OpenPreview } from "../../client/preview";
import { t } from "../ui/l10n";

/** Opens a preview in an empty profile. Where there can be none, it asks before it uses the person's own browser. */
export async function openInBrowser(preview: OpenPreview, title: string): Promise<void> {
  const isOnPersonsMachine = vscode.env.remoteName === undefined && vscode.env.uiKind === vscode.UIKind.Desktop;
  if (isOnPersonsMachine && (await preview.openInEmptyProfile())) return;
  const forwarded = await findForwardedUrl(preview);
  const text = [
    t('The preview of "{0}" is ready.', title),
    t("It runs what the Worker wrote. In your own browser it is outside the sandbox, and can reach any host."),
    // code-server's login is a cookie that scripts on its subdomains can read.
    forwarded &&
      !forwarded.hostname.endsWith(new URL(preview.url).hostname) &&
      t(
        "At {0} it may also read this editor's login, and with that run any command on this machine. Read the changes first.",
        forwarded.host,
      ),
    !forwarded &&
      t(
        "This editor cannot forward it safely. If your browser is on another machine, first forward port {0} yourself, as with ssh -L.",
        preview.port,
      ),
  ];
  // A modal dialog would catch an Enter that the person is typing, since a site may take minutes to start.
  if (!(await vscode.window.showWarningMessage(text.filter(Boolean).join(" "), t("Open in My Browser")))) return;
  if (forwarded) preview.allowHost(forwarded.host);
  await vscode.env.openExternal(vscode.Uri.parse(forwarded?.href ?? preview.url));
}

/**
 * Returns the address at which the person's browser reaches the preview. A path below the editor's own address, such as
 * code-server's /proxy/PORT/, will not do: a page there could control the editor.
 */
async function findForwardedUrl({ url, port }: OpenPreview): Promise<URL | undefined> {
  const external = await vscode.env.asExternalUri(vscode.Uri.parse(`http://localhost:${port}/`)).then(
    (uri) => new URL(uri.toString(true)),
    () => undefined,
  );
  if (external?.pathname !== "/") return undefined;
  const own = new URL(url);
  external.pathname = own.pathname;
  if (["localhost", "127.0.0.1"].includes(external.hostname)) external.hostname = own.hostname;
  return external;
}
