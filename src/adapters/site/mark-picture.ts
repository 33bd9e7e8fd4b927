import type { PNG } from "pngjs";
import type { MarkedArea } from "../../domain/browser/picture-comment";

const POINT_RADIUS = 12;
const [MAGENTA, WHITE] = [0xff00ffff, 0xffffffff];
/** The box's lines, from the inside out. White keeps it visible on a page of the same colour. */
const BOX_COLORS = [WHITE, MAGENTA, MAGENTA, MAGENTA, WHITE];

/** Draws a box around an area, or around a point. */
export function markPicture(picture: PNG, area: MarkedArea): void {
  const { width, height, data } = picture;
  const gap = area.width === 0 && area.height === 0 ? POINT_RADIUS : 1;
  const paint = (x: number, y: number, color: number): void => {
    if (x >= 0 && x < width && y >= 0 && y < height) data.writeUInt32BE(color, 4 * (y * width + x));
  };
  for (const [index, color] of BOX_COLORS.entries()) {
    const [left, top] = [area.x - gap - index, area.y - gap - index];
    const [right, bottom] = [area.x + area.width + gap + index, area.y + area.height + gap + index];
    for (let x = left; x <= right; x++) for (const y of [top, bottom]) paint(x, y, color);
    for (let y = top; y <= bottom; y++) for (const x of [left, right]) paint(x, y, color);
  }
}
