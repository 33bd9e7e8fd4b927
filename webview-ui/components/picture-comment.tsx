import { type KeyboardEvent, type PointerEvent, type ReactNode, type RefObject, useRef, useState } from "react";
import { flushSync } from "react-dom";
import type { MarkedArea, PageEvidence } from "../../src/api/board";
import { describeMarkedArea, type PictureKind } from "../../src/client/text/wording";
import { isSendKey } from "../composer/composer";
import { t, words } from "../l10n";
import { askEditor, describeError } from "../transport/editor";
import { useSavedState } from "../transport/saved-state";
import { Button, ErrorText, Icon } from "./controls";

const KEY_STEP = 16;
const ARROWS: Partial<Record<string, [x: number, y: number]>> = {
  ArrowLeft: [-KEY_STEP, 0],
  ArrowRight: [KEY_STEP, 0],
  ArrowUp: [0, -KEY_STEP],
  ArrowDown: [0, KEY_STEP],
};
/** A pointer that moves by fewer pixels of the screen has clicked, and not dragged. */
const MIN_DRAG = 4;
const POINT_RADIUS = 12;

type PictureSize = Pick<MarkedArea, "width" | "height">;

interface CommentablePictureProps {
  ticket: string;
  page: PageEvidence;
  kind: PictureKind;
  url: string;
}

/** Shows a whole picture, on which a person marks a place and tells the Worker about it. */
export function CommentablePicture({ ticket, page, kind, url }: CommentablePictureProps): ReactNode {
  const [size, setSize] = useState<PictureSize>({ width: 1, height: 1 });
  const [area, setArea] = useState<MarkedArea>();
  const [isSent, setIsSent] = useState(false);
  const frame = useRef<HTMLDivElement>(null);
  const input = useRef<HTMLTextAreaElement>(null);
  const dragStart = useRef<PointerEvent>(undefined);

  const mark = (next: MarkedArea): void => {
    flushSync(() => setArea(fitInside(next, size)));
    setIsSent(false);
  };
  const markDragged = (end: PointerEvent): void => {
    const [start, box] = [dragStart.current, frame.current?.getBoundingClientRect()];
    if (start && box) mark(toDraggedArea(start, end, box, size));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const [dx, dy] = ARROWS[event.key] ?? [];
    if (event.key !== "Enter" && dx === undefined) return;
    event.preventDefault();
    const from = area ?? getFirstArea(page, size);
    if (dx === undefined || dy === undefined) {
      mark(from);
      input.current?.focus();
    } else if (event.shiftKey) mark({ ...from, width: from.width + dx, height: from.height + dy });
    else mark({ ...from, x: from.x + dx, y: from.y + dy });
  };
  const startByKeyboard = (): void => {
    mark(getFirstArea(page, size));
    frame.current?.focus();
  };
  const send = async (marked: MarkedArea, text: string): Promise<void> => {
    await askEditor({ kind: "commentOnPicture", comment: { ticket, page, picture: kind, area: marked, text } });
    frame.current?.focus();
    setArea(undefined);
    setIsSent(true);
  };

  const hint = area
    ? t(
        "Marked: {0}. Arrow keys move it, with Shift they resize it, and Enter goes to the comment.",
        describeMarkedArea(area, t),
      )
    : t("To comment on a place, click it or drag over it.");
  return (
    <>
      <div
        ref={frame}
        className="marked-picture"
        role="application"
        aria-label={t("Mark a place")}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onPointerDown={(event) => {
          if (event.button !== 0) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          markDragged((dragStart.current = event));
        }}
        onPointerMove={markDragged}
        onPointerUp={() => dragStart.current && input.current?.focus({ preventScroll: true })}
        onLostPointerCapture={() => (dragStart.current = undefined)}
      >
        <img
          src={url}
          alt={words.picture(page, kind)}
          draggable={false}
          onLoad={({ currentTarget }) =>
            setSize({ width: currentTarget.naturalWidth, height: currentTarget.naturalHeight })
          }
        />
        {area && <Mark area={area} size={size} />}
      </div>
      <div className="picture-comment">
        <p className="meta" role="status">
          {isSent ? t("The comment was sent to the Worker.") : hint}
        </p>
        {area ? (
          <CommentBox ticket={ticket} input={input} send={(text) => send(area, text)} />
        ) : (
          <Button icon="comment" onClick={startByKeyboard}>
            {t("Comment")}
          </Button>
        )}
      </div>
    </>
  );
}

function Mark({ area, size }: { area: MarkedArea; size: PictureSize }): ReactNode {
  const gap = area.width === 0 && area.height === 0 ? POINT_RADIUS : 0;
  return (
    <svg aria-hidden viewBox={`0 0 ${size.width} ${size.height}`}>
      <rect x={area.x - gap} y={area.y - gap} width={area.width + 2 * gap || 1} height={area.height + 2 * gap || 1} />
    </svg>
  );
}

interface CommentBoxProps {
  ticket: string;
  input: RefObject<HTMLTextAreaElement | null>;
  send: (text: string) => Promise<void>;
}

function CommentBox({ ticket, input, send }: CommentBoxProps): ReactNode {
  const [text, setText] = useSavedState(`picture comment ${ticket}`, "");
  const [isSending, setIsSending] = useState(false);
  const [error, setError] = useState<string>();
  const submit = (): void => {
    if (isSending || !text.trim()) return;
    setIsSending(true);
    void send(text)
      .then(
        () => setText(""),
        (reason: unknown) => setError(describeError(reason)),
      )
      .finally(() => setIsSending(false));
  };
  return (
    <>
      <div className="composer small">
        <textarea
          ref={input}
          aria-label={t("Comment")}
          placeholder={t("What should change here?")}
          rows={1}
          value={text}
          readOnly={isSending}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={(event) => {
            if (!isSendKey(event)) return;
            event.preventDefault();
            submit();
          }}
        />
        <button type="button" className="quiet send" aria-label={t("Send")} title={t("Send (Enter)")} onClick={submit}>
          <Icon name={isSending ? "loading" : "send"} />
        </button>
      </div>
      <ErrorText text={error} />
    </>
  );
}

/** The keyboard starts at what has changed, or else in the middle. */
function getFirstArea({ change }: PageEvidence, { width, height }: PictureSize): MarkedArea {
  return change?.area ?? { x: width / 2, y: height / 2, width: 0, height: 0 };
}

function toDraggedArea(start: PointerEvent, end: PointerEvent, box: DOMRect, size: PictureSize): MarkedArea {
  const isClick = Math.hypot(end.clientX - start.clientX, end.clientY - start.clientY) < MIN_DRAG;
  const toPicture = ({ clientX, clientY }: PointerEvent): Pick<MarkedArea, "x" | "y"> => ({
    x: clamp(((clientX - box.left) * size.width) / box.width, size.width),
    y: clamp(((clientY - box.top) * size.height) / box.height, size.height),
  });
  const [one, other] = [toPicture(start), toPicture(isClick ? start : end)];
  const [x, y] = [Math.min(one.x, other.x), Math.min(one.y, other.y)];
  return { x, y, width: Math.abs(one.x - other.x), height: Math.abs(one.y - other.y) };
}

function fitInside(area: MarkedArea, size: PictureSize): MarkedArea {
  const [width, height] = [clamp(area.width, size.width), clamp(area.height, size.height)];
  return { x: clamp(area.x, size.width - width), y: clamp(area.y, size.height - height), width, height };
}

function clamp(value: number, max: number): number {
  return Math.max(0, Math.min(Math.round(value), max));
}
