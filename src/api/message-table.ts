import * as z from "zod";
import { Unrouted } from "../domain/overview";
import { Envelope } from "../domain/trigger";

/** The part of the API's table that is about messages on their way to a Worker. */
export const messageApi = {
  /** Takes back what has not been routed yet, and returns the ids of those triggers. */
  withdraw: {
    input: z.union([z.object({ trigger: z.string() }), z.object({ thread: z.string() })]),
    output: z.array(z.string()),
  },
  unrouted: { input: z.object({}), output: z.array(Unrouted) },
  /** The model that would work on such a message, and whether it is given pictures. */
  workerModel: {
    input: Envelope.pick({ directive: true, thread: true, specialist: true }).partial(),
    output: z.object({ name: z.string(), seesPictures: z.boolean() }),
  },
};
