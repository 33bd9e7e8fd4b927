import { join } from "node:path";
import { rejectOnAbort } from "../../lib/abort";
import { maskSecrets } from "../../lib/redaction";
import { DisconnectedError } from "../../lib/rpc/peer";
import { HubLink, NO_HUB } from "../hub-link";
import { loopToHub } from "../protocol";
import { createRpcCaller } from "../rpc";
import { type HubClientContext, runUntilOneEnds } from "../service";
import { pollTaskQueue, runActivity } from "../temporal";
import type { LoopActivities } from "../workflow-contract";
import { StepRunner } from "./step-runner";

/** Runs workflows and takes Workers' steps. It holds nothing that another loop cannot rebuild. */
export function runLoopService(
  { hub, site, configuration, signal }: HubClientContext,
  onReady: () => void,
): Promise<void> {
  const link = new HubLink(hub, "loop", ({ peer }) => createRpcCaller(loopToHub, peer)("hello", {}));
  const ask = createRpcCaller(loopToHub, link);
  const stepper = new StepRunner(ask, configuration);
  const activities: LoopActivities = {
    step: (seat, seen) =>
      runActivity(
        // A loop that has lost the hub leaves the step to one that has not.
        (stop) => (link.isConnected ? stepper.step(seat, seen, stop) : Promise.reject(new DisconnectedError(NO_HUB))),
        (reason) => ask("failed", { ...seat, reason: maskSecrets(reason, configuration.secrets) }),
      ),
  };
  const work = {
    activities,
    workflowBundle: { codePath: join(site.programs, "workflow.js") },
    maxConcurrentActivityTaskExecutions: configuration.settings["superagent.loop.maxSteps"],
  };
  return runUntilOneEnds(signal, [
    (over) => link.stayConnected(over),
    async (over) =>
      pollTaskQueue(
        { settings: configuration.settings, posting: await rejectOnAbort(link.waitForGreeting(), over), onReady },
        work,
        over,
      ),
  ]);
}
