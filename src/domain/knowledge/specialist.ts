import * as z from "zod";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";

export const SPECIALISTS_FOLDER = ".superagent/specialists";

export const SpecialistName = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,39}$/u, "expected one word of up to 40 letters, digits, - and _");

/** A specialist is a lasting role for Workers, defined by a Markdown file in the person's checkout. */
export const Specialist = z.object({
  name: z.string(),
  when: z.string(),
  rules: z.string(),
  model: z.string().optional(),
  /** Only the name of an agent. Its command comes from the person's own settings. */
  agent: z.string().optional(),
});
export type Specialist = z.infer<typeof Specialist>;

/** Each file that cannot be used adds to `problems`, and does not affect the other files. */
export const SpecialistCatalog = z.object({ specialists: z.array(Specialist), problems: z.array(z.string()) });
export type SpecialistCatalog = z.infer<typeof SpecialistCatalog>;

export function requireSpecialist({ specialists, problems }: SpecialistCatalog, name: string): Specialist {
  const found = specialists.find((specialist) => specialist.name === name.trim().toLowerCase());
  if (found) return found;
  const known = specialists.map((specialist) => specialist.name).join(", ");
  const choices = known ? `The specialists are ${known}.` : `Each is a Markdown file in ${SPECIALISTS_FOLDER}.`;
  throw new UserError([`There is no specialist "${toOneLine(name, 60)}".`, choices, ...problems].join(" "));
}
