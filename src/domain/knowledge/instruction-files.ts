// Instruction files tell coding agents how to work in a project.

/** `rules` always apply, a `scoped` file applies when its front matter says so, and a `skill` when needed. */
export type InstructionKind = "rules" | "scoped" | "skill";

/** Each pattern matches the end of a path, so the same files count in any folder. A `**` stands for any folders. */
const INSTRUCTION_FILES: { pattern: string; kind: InstructionKind }[] = [
  { pattern: ".claude/CLAUDE.md", kind: "rules" },
  { pattern: "AGENTS.md", kind: "rules" },
  { pattern: "AGENTS.override.md", kind: "rules" },
  { pattern: "CLAUDE.md", kind: "rules" },
  { pattern: "CLAUDE.local.md", kind: "rules" },
  { pattern: "GEMINI.md", kind: "rules" },
  { pattern: ".github/copilot-instructions.md", kind: "rules" },
  { pattern: ".cursorrules", kind: "rules" },
  { pattern: ".windsurfrules", kind: "rules" },
  { pattern: ".clinerules", kind: "rules" },
  { pattern: ".claude/rules/**/*.md", kind: "scoped" },
  { pattern: ".clinerules/**/*.md", kind: "scoped" },
  { pattern: ".cursor/rules/**/*.md", kind: "scoped" },
  { pattern: ".cursor/rules/**/*.mdc", kind: "scoped" },
  { pattern: ".github/instructions/**/*.instructions.md", kind: "scoped" },
  { pattern: ".windsurf/rules/**/*.md", kind: "scoped" },
  { pattern: "SKILL.md", kind: "skill" },
];

const MATCHERS = INSTRUCTION_FILES.map(({ pattern, kind }) => {
  const source = pattern.replace(/\.|\*\*\/|\*/g, (part) => ({ ".": "\\.", "*": "[^/]*" })[part] ?? "(?:[^/]+/)*");
  return { kind, expression: new RegExp(`^(|.*?/)${source}$`, "is") };
});

/** The file applies to `folder`, which is empty at the top of the repository and otherwise ends in a slash. */
export function matchInstructionFile(path: string): { kind: InstructionKind; folder: string } | undefined {
  for (const { kind, expression } of MATCHERS) {
    const folder = expression.exec(path)?.[1];
    if (folder !== undefined) return { kind, folder };
  }
  return undefined;
}

export function isInstructionFile(path: string): boolean {
  return matchInstructionFile(path) !== undefined;
}
