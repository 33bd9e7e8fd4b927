// These functions guess what a file is for from its path alone.

const TEST =
  /(^|\/)(tests?|specs?|__(tests|snapshots|fixtures|mocks)__|testdata|testFixtures)\/|(^|[/._-])(tests?|conftest|repro(duce|duction)?)[._-][^/]*$|[._]spec\.\w+$/i;
const TEST_CLASS = /[a-z](Tests?|IT|Spec)\.(java|kt|groovy|scala|cs|php|swift)$/;
const TEST_CONFIGURATION =
  /(^|\/)(package\.json|Makefile|conftest\.py|pyproject\.toml|setup\.cfg|(pytest|tox)\.ini|\.mocharc[^/]*|\.rspec|(jest|vitest?|playwright)\.config\.\w+)$/;
const MANIFEST =
  /(^|\/)(package\.json|pnpm-workspace\.yaml|pyproject\.toml|setup\.(py|cfg)|[\w-]*requirements[\w/-]*\.txt|go\.mod|Cargo\.toml|pom\.xml|(build|settings)\.gradle(\.kts)?|Gemfile|composer\.json)$/;
const LOCKFILE =
  /(^|\/)((package-lock|npm-shrinkwrap)\.json|pnpm-lock\.yaml|(yarn|bun|uv|poetry|pdm|Pipfile|Cargo|Gemfile|composer)\.lock|go\.sum|gradle\.lockfile)$/;
const MIGRATION = /(^|\/)(migrations?|db\/(migrate|changelog)|alembic\/versions)\/|(^|\/)schema\.(sql|prisma|rb)$/i;
const DOCUMENT =
  /\.(md|rst|adoc|png|jpe?g|gif|webp|ico|pdf)$|(^|\/)((README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGELOG|CHANGES|HISTORY)(\.txt)?|\.gitignore)$/i;

/** A test's data and helpers count as test files too. */
export function isTestFile(path: string): boolean {
  return !path.startsWith(".github/") && (TEST.test(path) || TEST_CLASS.test(path));
}

export function isTestConfiguration(path: string): boolean {
  return TEST_CONFIGURATION.test(path);
}

/** A manifest or a lockfile says what must be installed. */
export function isManifest(path: string): boolean {
  return MANIFEST.test(path) || isLockfile(path);
}

export function isLockfile(path: string): boolean {
  return LOCKFILE.test(path);
}

/** A migration changes a database, which reverting its commit does not change back. */
export function isMigration(path: string): boolean {
  return MIGRATION.test(path) && !isDocument(path) && !isTestFile(path);
}

export function isDocument(path: string): boolean {
  return DOCUMENT.test(path);
}
