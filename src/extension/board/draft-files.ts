import { randomUUID } from "node:crypto";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Upload } from "../../domain/messages/attachment";
import { UserError } from "../../lib/errors";
import { t } from "../ui/l10n";

/** Stores the attachments of unsent messages, which are too large for the webview state that each keystroke saves. */
export class DraftFiles {
  constructor(private readonly folder: string) {}

  async save(base64: string): Promise<string> {
    const id = randomUUID();
    await mkdir(this.folder, { recursive: true });
    await writeFile(join(this.folder, id), base64, { encoding: "base64", mode: 0o600 });
    return id;
  }

  async read({ id, name }: { id: string; name: string }): Promise<Upload> {
    try {
      return { name, base64: await readFile(join(this.folder, id), "base64") };
    } catch {
      throw new UserError(t("The attachment {0} can no longer be read. Remove it, and attach it again.", name));
    }
  }

  delete(id: string): Promise<void> {
    return rm(join(this.folder, id), { force: true });
  }
}
