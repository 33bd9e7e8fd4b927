import { UserError } from "../../lib/errors";
import { maskSecrets } from "../../lib/redaction";

/** A shorter secret is too likely to appear in ordinary code by chance. */
const MIN_SECRET_LENGTH_IN_CODE = 16;

export function assertPatchHasNoSecrets(patch: string, secrets: readonly string[]): void {
  const addedLines = (patch.match(/^\+.*/gm) ?? []).join("\n");
  const longSecrets = secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH_IN_CODE);
  if (maskSecrets(addedLines, longSecrets) !== addedLines)
    throw new UserError("The ticket's changes contain one of your secrets. Ask the Worker to remove it.");
}
