import * as z from "zod";
import { PageRequest } from "../browser/page-request";
import { BrowserStep } from "../browser/step";
import { Approval } from "../tickets/approval";
import { RebaseRequest } from "../tickets/rebase-request";
import { Worktree } from "../tickets/worktree";
import { Reproduction } from "../verification/evidence";
import { ToolSpec } from "./model";

/** The set-up command runs as this job, which a ticket's Worker and sub-agents share. */
export const SET_UP_JOB = "set-up";

/** A job's id becomes a file name, so its characters are restricted. */
const job = z.string().regex(/^[\w-]+$/);
const [call, path, text] = [z.string(), z.string(), z.string()];
const count = z.number().optional();
const approvals = z.array(Approval);

const JobCommand = z.object({
  job,
  command: text,
  /** The model says that the command needs these hosts. */
  hosts: z.array(z.string()).optional(),
  approvals,
  /** A person has allowed exactly this command. */
  allowed: z.boolean().optional(),
});
export type JobCommand = z.infer<typeof JobCommand>;

/** Says which commands may run in scratch checkouts. */
export const CheckConsent = z.object({
  approvals,
  /** A person has allowed these commands, and denied the ones in `denied`. */
  allowed: z.array(text),
  denied: z.array(text),
  /** Saved runs from before this time are not reused, since a person has asked for the checks again. */
  notBefore: z.number(),
});
export type CheckConsent = z.infer<typeof CheckConsent>;

/** A device call is plain data, and carries its approvals. `call` is the id of the tool call that it answers. */
export const DeviceCall = z.discriminatedUnion("op", [
  z.object({ op: z.literal("read"), call, path, offset: count, limit: count }),
  z.object({ op: z.literal("write"), call, path, content: text }),
  z.object({ op: z.literal("edit"), call, path, old: text, new: text, all: z.boolean().optional() }),
  z.object({ op: z.literal("search"), call, pattern: text, glob: text.optional() }),
  JobCommand.extend({ op: z.literal("start"), call }),
  /** Reads a job's output from `offset` on; `stop` ends the job first. With no `call`, the output becomes a note. */
  z.object({ op: z.enum(["look", "stop"]), call: call.optional(), job, offset: z.number() }),
  z.object({
    op: z.literal("lookUp"),
    call,
    path,
    symbol: text,
    line: count,
    find: z.enum(["definition", "references"]),
  }),
  z.object({ op: z.literal("fetch"), call, url: text, approvals }),
  /** With no sandbox, a step that opens an address needs the same approval as a command. */
  z.object({
    op: z.literal("browse"),
    call,
    step: BrowserStep,
    picture: z.boolean(),
    approvals,
    allowed: z.boolean(),
  }),
  z.object({ op: z.literal("mcp"), call, tool: text, input: z.record(z.string(), z.unknown()) }),
  /** Ends the jobs, records the files, and runs a command that should fail on a copy of them. */
  CheckConsent.extend({ op: z.literal("reproduce"), call, command: text }),
  /** Ends the jobs and commits the work. `since` is the commit of the last result. */
  z.object({ op: z.literal("commit"), message: text, since: z.hex().optional() }),
  /** Takes the verification of a commit one step further: to its next check, or to its verdict. */
  CheckConsent.extend({
    op: z.literal("verify"),
    commit: z.hex(),
    request: text,
    /** The checks that the Worker gave to `finish`. */
    own: z.array(text),
    reproduction: Reproduction.optional(),
    pages: z.array(PageRequest).optional(),
    conflicts: z.array(path),
    waived: z.array(text),
    /** If true, failing work goes back to the model instead of becoming a result. */
    mayReturn: z.boolean(),
  }),
  /** Gives the Reviewer the project's rules and a commit's diff. It fails if the diff is longer than `maxLength`. */
  z.object({ op: z.literal("describeChange"), call, commit: z.hex(), maxLength: z.number() }),
  /** Runs the set-up command to its end, with the network even if the ticket is untrusted. */
  JobCommand.extend({ op: z.literal("setUp") }),
  /** Carries out a rebase request, and can be repeated. `restack` and `errand` are old names that stay on the wire. */
  z.object({ op: z.literal("restack"), errand: RebaseRequest }),
]);
export type DeviceCall = z.infer<typeof DeviceCall>;

type DeviceCallOf<Op extends DeviceCall["op"]> = Extract<DeviceCall, { op: Op }>;
export type FileCall = DeviceCallOf<"read" | "write" | "edit" | "search">;
export type JobOutputCall = DeviceCallOf<"look" | "stop">;
export type LookUpCall = DeviceCallOf<"lookUp">;
export type FetchCall = DeviceCallOf<"fetch">;
export type BrowseCall = DeviceCallOf<"browse">;
export type McpCall = DeviceCallOf<"mcp">;
export type ReproduceCall = DeviceCallOf<"reproduce">;
export type CommitCall = DeviceCallOf<"commit">;
export type VerifyCall = DeviceCallOf<"verify">;
export type DescribeChangeCall = DeviceCallOf<"describeChange">;
export type ReviewerCall = DeviceCallOf<"describeChange" | "read" | "search">;
export type ToolDeviceCall = Exclude<
  DeviceCall,
  DeviceCallOf<"commit" | "verify" | "setUp" | "restack" | "describeChange">
>;

export const PreparedWorktree = z.object({
  worktree: Worktree,
  /** The worktree has just been made. */
  fresh: z.boolean(),
  warnings: z.array(z.string()),
  /** The briefing tells a Worker about this machine and this project before its first step. */
  briefing: z.string(),
  setUp: z.string().optional(),
  tools: z.array(ToolSpec),
  hasBrowser: z.boolean().optional(),
  /** The project has a site, and the device has a browser. */
  takesPictures: z.boolean().optional(),
});
export type PreparedWorktree = z.infer<typeof PreparedWorktree>;
