import { setImmediate as yieldToEvents } from "node:timers/promises";
import type { PNG } from "pngjs";
import type { PictureChange } from "../../domain/browser/pictures";
import type { SiteCamera } from "../../ports/site-camera";
import { decodePicture } from "../site/decode-picture";

/** pixelmatch's default overlooks a change between two pale colours. */
const COLOR_THRESHOLD = 0.02;
const PAGE_OPACITY = 0.25;

export const comparePictures: SiteCamera["compare"] = async (...pictures) => {
  const [{ PNG }, { default: pixelmatch }] = await Promise.all([import("pngjs"), import("pixelmatch")]);
  const [before, after] = await Promise.all(pictures.map(decodePicture));
  if (!before || before.width !== after?.width || before.height !== after.height) return undefined;

  const { width, height } = after;
  const marked = new PNG({ width, height });
  await yieldToEvents();
  const options = { threshold: COLOR_THRESHOLD, alpha: PAGE_OPACITY, includeAA: true };
  if (pixelmatch(after.data, before.data, marked.data, width, height, options) === 0)
    return { change: { width, height } };
  await yieldToEvents();
  const difference = PNG.sync.write(marked, { filterType: 2 }).toString("base64");
  return { change: { width, height, area: findMarkedArea(marked) }, difference };
};

/** pixelmatch draws each unchanged pixel in grey, and each changed one in red. */
function findMarkedArea({ width, height, data }: PNG): PictureChange["area"] {
  let [left, top, right, bottom] = [width, height, 0, 0];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const red = 4 * (y * width + x);
      if (data[red] === data[red + 1]) continue;
      left = Math.min(left, x);
      right = Math.max(right, x);
      top = Math.min(top, y);
      bottom = y;
    }
  }
  return { x: left, y: top, width: right - left + 1, height: bottom - top + 1 };
}
