import { type PropsWithChildren, type ReactNode, useEffect, useRef, useState } from "react";
import { t } from "../l10n";
import { LinkButton } from "./controls";

/** Shows the first lines of a text, and a link to the rest if there is more. */
export function ExpandableText({ children }: PropsWithChildren): ReactNode {
  const [isExpanded, setIsExpanded] = useState(false);
  const [isCut, setIsCut] = useState(false);
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = box.current;
    if (!element) return;
    const observer = new ResizeObserver(() => setIsCut(element.scrollHeight > element.clientHeight + 1));
    observer.observe(element);
    return () => observer.disconnect();
  }, [children]);
  return (
    <>
      <div ref={box} className={isExpanded ? undefined : "clamp three"}>
        {children}
      </div>
      {(isCut || isExpanded) && (
        <LinkButton onClick={() => setIsExpanded(!isExpanded)}>
          {isExpanded ? t("Show Less") : t("Show More")}
        </LinkButton>
      )}
    </>
  );
}
