/** macOS's own `mktemp` ignores TMPDIR and uses a folder that the sandbox closes, unless it is given a template. */
export const MKTEMP_SCRIPT = `#!/bin/sh
flags= prefix=tmp
while getopts :dqut: flag; do
  case $flag in
    d | q | u) flags="$flags -$flag" ;;
    t) prefix=$OPTARG ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
[ "$OPTIND" -gt $# ] || exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "\${TMPDIR%/}/$prefix.XXXXXXXXXX"
`;

/** Finds the outermost `.app` folder around an executable, from which an editor loads its frameworks. */
export function findApplicationBundle(executable: string): string[] {
  return /^.*?\.app(?=\/Contents\/)/.exec(executable)?.slice(0, 1) ?? [];
}
