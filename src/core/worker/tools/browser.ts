import * as z from "zod";
import { BrowserStep, toBrowserCommand } from "../../../domain/browser/step";
import { runOnDevice, type WorkerStep } from "../step";
import { defineTool } from "./tool";

export const browserTool = defineTool({
  name: "browser",
  description:
    'Open a page of a server that you started, or act on the open page, in the order of these arguments. Returns its text, errors and picture. Name an element by its text, as button "Save", or as css=… size: 375x667. wait: seconds or an element.',
  sideEffects: "acts",
  parameters: z.object({ ...BrowserStep.shape, picture: z.boolean().optional() }),
  async plan({ picture, ...step }, call, { host, state, seesPictures }): Promise<WorkerStep> {
    return runOnDevice({
      op: "browse",
      call: call.id,
      step,
      picture: picture ?? (await seesPictures()),
      approvals: await host.listApprovals(),
      allowed: state.allowedCommands.includes(toBrowserCommand(step)),
    });
  },
});
