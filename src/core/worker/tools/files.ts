import * as z from "zod";
import { runOnDevice } from "../step";
import { defineTool } from "./tool";

const path = z.string();

export const fileTools = [
  defineTool({
    name: "read",
    description:
      "Read a text file, or list a folder. A long file comes in pages: offset is the first line, from 1, and limit the number of lines.",
    sideEffects: "reads",
    parameters: z.object({ path, offset: z.number().min(0).optional(), limit: z.number().min(1).optional() }),
    plan: (parameters, { id }) => runOnDevice({ op: "read", call: id, ...parameters }),
  }),
  defineTool({
    name: "write",
    description:
      "Create or replace a file with exactly this content, and any folders it needs. You are told of new compiler errors in it.",
    sideEffects: "acts",
    parameters: z.object({ path, content: z.string() }),
    plan: (parameters, { id }) => runOnDevice({ op: "write", call: id, ...parameters }),
  }),
  defineTool({
    name: "edit",
    description:
      "Replace the exact text old with new. It must occur once, unless all is true. Errors are told as for write.",
    sideEffects: "acts",
    parameters: z.object({ path, old: z.string().min(1), new: z.string(), all: z.boolean().optional() }),
    plan: (parameters, { id }) => runOnDevice({ op: "edit", call: id, ...parameters }),
  }),
  defineTool({
    name: "search",
    description:
      "Find lines that match a Perl-style regular expression, in files that git does not ignore. glob, such as *.ts or src/**, narrows the files.",
    sideEffects: "reads",
    parameters: z.object({ pattern: z.string().min(1), glob: z.string().optional() }),
    plan: (parameters, { id }) => runOnDevice({ op: "search", call: id, ...parameters }),
  }),
  defineTool({
    name: "look_up",
    description:
      "Ask the language server where a symbol that occurs in path is defined or used. line picks the occurrence; the default is the first.",
    sideEffects: "reads",
    parameters: z.object({
      path,
      symbol: z.string().min(1),
      line: z.number().min(1).optional(),
      find: z.enum(["definition", "references"]),
    }),
    plan: (parameters, { id }) => runOnDevice({ op: "lookUp", call: id, ...parameters }),
  }),
  defineTool({
    name: "fetch",
    description:
      "GET a web page or an API's answer as text. A person is asked about a new host, and the runtime adds the host's credential if it has one.",
    sideEffects: "acts",
    parameters: z.object({ url: z.string() }),
    plan: async ({ url }, { id }, { host }) =>
      runOnDevice({ op: "fetch", call: id, url, approvals: await host.listApprovals() }),
  }),
];
