import { UserError } from "../../lib/errors";
import { maskSecrets } from "../../lib/redaction";

/** A shorter secret is too likely to appear in ordinary code by chance. */
const MIN_SECRET_LENGTH_IN_CODE = 16;

export function assertPatchHasNoSecrets(patch: string, secrets: readonly string[]): void {
  const added = (patch.match(/^\+.*/gm) ?? []).join("\n");
  const long = secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH_IN_CODE);
  if (maskSecrets(added, long) !== added)
    throw new UserError("Its changes hold one of your secrets. Have the Worker take it out.");
}
