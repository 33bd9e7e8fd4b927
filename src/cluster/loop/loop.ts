import { join } from "node:path";
import { Disconnected } from "../../api/peer";
import { orAbort } from "../../domain/loop";
import { mask } from "../../domain/secrets";
import { Link, NO_HUB } from "../link";
import { asker } from "../methods";
import type { LoopActivities } from "../pointers";
import { fromLoop } from "../protocol";
import { type Attached, together } from "../service";
import { attempt, poll } from "../temporal";
import { Stepper } from "./stepper";

/** Runs workflows and takes Workers' steps. It holds nothing that another loop cannot rebuild. */
export function runLoop({ hub, site, configuration, signal }: Attached, onReady: () => void): Promise<void> {
  const link = new Link(hub, "loop", ({ peer }) => asker(fromLoop, peer)("hello", {}));
  const ask = asker(fromLoop, link);
  const stepper = new Stepper(ask, configuration);
  const activities: LoopActivities = {
    step: (seat, seen) =>
      attempt(
        // A loop that has lost the hub leaves the step to one that has not.
        (stop) => (link.isUp ? stepper.step(seat, seen, stop) : Promise.reject(new Disconnected(NO_HUB))),
        (reason) => ask("failed", { ...seat, reason: mask(reason, configuration.secrets) }),
      ),
  };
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
