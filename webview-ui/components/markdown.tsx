import { memo, type ReactNode } from "react";
import Markdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";

/** A model's text can link to the web, and do nothing else: no HTML, no pictures, no commands. */
const components: Components = {
  img: ({ alt }) => alt,
  a: ({ href, children }) =>
    href && /^https?:\/\//i.test(href) ? (
      <a href={href} title={href}>
        {children}
      </a>
    ) : (
      children
    ),
};

export const SafeMarkdown = memo(function SafeMarkdown({ text }: { text: string }): ReactNode {
  return (
    <div className="prose">
      <Markdown remarkPlugins={[remarkGfm]} components={components}>
        {text}
      </Markdown>
    </div>
  );
});
