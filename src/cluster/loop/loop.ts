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

/** Runs `superagent loop`, which runs workflows and takes Workers' steps. Another loop can rebuild all of its state. */
export function runLoopService(context: HubClientContext, onReady: () => void): Promise<void> {
  const { settings, secrets } = context.configuration;
  const link = new HubLink(context.hub, "loop", ({ peer }) => createRpcCaller(loopToHub, peer)("hello", {}));
  const callHub = createRpcCaller(loopToHub, link);
  const runner = new StepRunner(callHub, context.configuration, context.signal);
  const activities: LoopActivities = {
    step: (ref, input) =>
      runActivity(
        // A loop that has lost the hub fails the attempt, so that Temporal gives the step to another loop.
        (stop) => (link.isConnected ? runner.step(ref, input, stop) : Promise.reject(new DisconnectedError(NO_HUB))),
        (reason) => callHub("failed", { ...ref, reason: maskSecrets(reason, secrets) }),
      ),
  };

  async function runWorkflowsAndSteps(signal: AbortSignal): Promise<void> {
    const queue = await rejectOnAbort(link.waitForGreeting(), signal);
    const workflowBundle = { codePath: join(context.paths.programs, "workflow.js") };
    const work = {
      activities,
      workflowBundle,
      maxConcurrentActivityTaskExecutions: settings["superagent.loop.maxSteps"],
    };
    await pollTaskQueue({ settings, queue, signal, onReady }, work);
  }

  return runUntilOneEnds(context.signal, [(signal) => link.stayConnected(signal), runWorkflowsAndSteps]);
}
