import * as z from "zod";
import { run, type Tool, tool } from "./tool";

const path = z.string();

export const fileTools: Tool[] = [
  tool({
    name: "read",
    description:
      "Read a text file, or list a folder. A long file comes in pages: offset is the first line, from 1, and limit the number of lines.",
    reach: "reads",
    parameters: z.object({ path, offset: z.number().min(0).optional(), limit: z.number().min(1).optional() }),
    plan: (parameters, { id }) => run({ op: "read", call: id, ...parameters }),
  }),
  tool({
    name: "write",
    description:
      "Create or replace a file with exactly this content, and any folders it needs. You are told of new compiler errors in it.",
    reach: "acts",
    parameters: z.object({ path, content: z.string() }),
    plan: (parameters, { id }) => run({ op: "write", call: id, ...parameters }),
  }),
  tool({
    name: "edit",
    description:
      "Replace the exact text old with new. It must occur once, unless all is true. Errors are told as for write.",
    reach: "acts",
    parameters: z.object({ path, old: z.string().min(1), new: z.string(), all: z.boolean().optional() }),
    plan: (parameters, { id }) => run({ op: "edit", call: id, ...parameters }),
  }),
  tool({
    name: "search",
    description:
      "Find lines that match a Perl-style regular expression, in files that git does not ignore. glob, such as *.ts or src/**, narrows the files.",
    reach: "reads",
    parameters: z.object({ pattern: z.string().min(1), glob: z.string().optional() }),
    plan: (parameters, { id }) => run({ op: "search", call: id, ...parameters }),
  }),
  tool({
    name: "look_up",
    description:
      "Ask the language server where a symbol that occurs in path is defined or used. line picks the occurrence; the default is the first.",
    reach: "reads",
    parameters: z.object({
      path,
      symbol: z.string().min(1),
      line: z.number().min(1).optional(),
      find: z.enum(["definition", "references"]),
    }),
    plan: (parameters, { id }) => run({ op: "lookUp", call: id, ...parameters }),
  }),
  tool({
    name: "fetch",
    description:
      "GET a web page or an API's answer as text. A person is asked about a new host, and the runtime adds the host's credential if it has one.",
    reach: "acts",
    parameters: z.object({ url: z.string() }),
    plan: async ({ url }, { id }, { desk }) => run({ op: "fetch", call: id, url, approvals: await desk.approvals() }),
  }),
];
