import * as z from "zod";
import { getLocalPort, normalizeHost } from "../../lib/url";

/** How the project's site starts: a command that keeps running, and the address at which it then answers. */
export const Site = z.strictObject({
  command: z.string().trim().min(1),
  url: z
    .string()
    .refine(
      (url) => url.startsWith("http://") && getLocalPort(normalizeHost(url) ?? "") !== undefined,
      "expected an address on this machine, such as http://localhost:5173",
    ),
});
export type Site = z.infer<typeof Site>;
