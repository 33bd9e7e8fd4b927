import * as z from "zod";

export const TicketStatus = z.enum(["queued", "running", "waiting", "done", "failed", "stopped", "closed"]);
export type TicketStatus = z.infer<typeof TicketStatus>;

/** Each row is a cause, and the only change of status that it can make. The journal stores the causes' names. */
// prettier-ignore
const TRANSITIONS = {
  start:     { from: ["queued"],                                         to: "running" }, // A slot is free.
  finish:    { from: ["running"],                                        to: "done"    },
  block:     { from: ["queued", "running"],                              to: "waiting" },
  fail:      { from: ["running"],                                        to: "failed"  },
  interrupt: { from: ["running"],                                        to: "queued"  }, // The run was cut short.
  unblock:   { from: ["waiting"],                                        to: "queued"  },
  message:   { from: ["waiting", "done", "failed"],                      to: "queued"  }, // A message has arrived.
  stop:      { from: ["queued", "running", "waiting", "done", "failed"], to: "stopped" },
  resume:    { from: ["stopped", "failed"],                              to: "queued"  },
  rework:    { from: ["done", "failed", "stopped"],                      to: "queued"  }, // A rebase, or a retry.
  close:     { from: ["waiting", "done", "failed", "stopped"],           to: "closed"  }, // Landed or discarded.
  reopen:    { from: ["closed"],                                         to: "done"    }, // Closing was undone.
  restore:   { from: ["closed"],                                         to: "stopped" }, // Likewise, but unfinished.
} satisfies Record<string, { from: TicketStatus[]; to: TicketStatus }>;

export type TransitionCause = keyof typeof TRANSITIONS;
export const TransitionCause = z.enum(Object.keys(TRANSITIONS) as TransitionCause[]);

/** Returns undefined if the cause has no effect on a ticket in this status. */
export function getNextStatus(status: TicketStatus, cause: TransitionCause): TicketStatus | undefined {
  const { from, to } = TRANSITIONS[cause];
  return from.some((allowed) => allowed === status) ? to : undefined;
}
