import * as z from "zod";
import { RemoteChannel } from "../../domain/messages/trigger";
import { methodBuilders } from "../api-method";
import type { ChannelSupervisor } from "./supervisor";

const { voidMethod } = methodBuilders<{ channels: ChannelSupervisor }>();

export const channelApi = {
  /** Makes a channel forget how far it has read, so that it reads nothing from before it next connects. */
  resetChannel: voidMethod({
    input: z.object({ channel: RemoteChannel }),
    handle: ({ channel }, { channels }) => channels.update(channel),
  }),
};
