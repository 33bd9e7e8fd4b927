import { join } from "node:path";
import { orAbort } from "../../domain/loop";
import { Link } from "../link";
import { asker } from "../methods";
import type { LoopActivities } from "../pointers";
import { fromLoop } from "../protocol";
import { type Attached, together } from "../service";
import { attempt, poll } from "../temporal";
import { Stepper } from "./stepper";

/** Runs workflows and takes Workers' steps. It holds nothing that another loop cannot rebuild. */
export function runLoop({ hub, site, configuration, signal }: Attached, onReady: () => void): Promise<void> {
  const link = new Link(hub, "loop", ({ peer }) => asker(fromLoop, peer)("hello", {}));
  const stepper = new Stepper(asker(fromLoop, link), configuration);
  const activities: LoopActivities = { step: (seat, seen) => attempt((stop) => stepper.step(seat, seen, stop)) };
  const work = {
    activities,
    workflowBundle: { codePath: join(site.programs, "workflow.js") },
    maxConcurrentActivityTaskExecutions: configuration.settings["superagent.loop.maxSteps"],
  };
  return together(signal, [
    (over) => link.keep(over),
    async (over) =>
      poll({ settings: configuration.settings, posting: await orAbort(link.greeting(), over), onReady }, work, over),
  ]);
}
