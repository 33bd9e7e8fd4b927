import * as z from "zod";

export const TicketStatus = z.enum(["queued", "running", "waiting", "done", "failed", "stopped", "closed"]);
export type TicketStatus = z.infer<typeof TicketStatus>;

export const TransitionCause = z.enum([
  "start",
  "finish",
  "block",
  "fail",
  "interrupt",
  "unblock",
  "message",
  "stop",
  "resume",
  "rework",
  "close",
  "reopen",
  "restore",
]);
export type TransitionCause = z.infer<typeof TransitionCause>;

// prettier-ignore
const TRANSITIONS: Record<TransitionCause, { from: TicketStatus[]; to: TicketStatus }> = {
  start:     { from: ["queued"],                                          to: "running" },
  finish:    { from: ["running"],                                         to: "done"    },
  block:     { from: ["queued", "running"],                               to: "waiting" },
  fail:      { from: ["running"],                                         to: "failed"  },
  interrupt: { from: ["running"],                                         to: "queued"  },
  unblock:   { from: ["waiting"],                                         to: "queued"  },
  message:   { from: ["waiting", "done", "failed"],                       to: "queued"  },
  stop:      { from: ["queued", "running", "waiting", "done", "failed"],  to: "stopped" },
  resume:    { from: ["stopped", "failed"],                               to: "queued"  },
  rework:    { from: ["done", "failed", "stopped"],                       to: "queued"  },
  close:     { from: ["waiting", "done", "failed", "stopped"],            to: "closed"  },
  reopen:    { from: ["closed"],                                          to: "done"    },
  restore:   { from: ["closed"],                                          to: "stopped" },
};

/** Returns undefined if the cause has no effect on a ticket in this status. */
export function getNextStatus(status: TicketStatus, cause: TransitionCause): TicketStatus | undefined {
  return TRANSITIONS[cause].from.includes(status) ? TRANSITIONS[cause].to : undefined;
}
