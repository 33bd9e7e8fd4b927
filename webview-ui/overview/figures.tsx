import type { ReactNode } from "react";

export function Figures({ figures }: { figures: [name: string, value: ReactNode][] }): ReactNode {
  return (
    <dl className="counts figures">
      {figures.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
