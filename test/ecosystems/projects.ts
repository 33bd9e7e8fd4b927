// A small project for each ecosystem. In each, `add` works, `twice` has a bug, and the test `rounds` is red already.
// `source` and `tests` take what differs between the base and a ticket.

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

const javascript = ({ add, twice }) => `exports.add = (a, b) => ${add};\nexports.twice = (a) => ${twice};\n`;
const javascriptTests = (head, declare) => (cases) =>
  [head, ...cases.map(([name, actual, expected]) => declare(name, actual, expected)), ""].join("\n");
const withAssert = (name, actual, expected) => `it("${name}", () => {\n  assert.equal(${actual}, ${expected});\n});`;
const requires = (path) => `const assert = require("node:assert");\nconst { add, twice } = require("${path}");`;

const node = (manifest, more) => ({
  files: { ".gitignore": "node_modules\ndist\n", "package.json": json({ name: "sums", private: true, ...manifest }) },
  source: ["index.js", javascript],
  tests: ["test/index.test.js", javascriptTests(requires("../index.js"), withAssert)],
  ...more,
});

const PYPROJECT = `[project]
name = "sums"
version = "1.0"
requires-python = ">=3.9"

[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
`.replace("version", 'description = "Sums"\nversion');

const python = (pyproject, more) => ({
  files: { ".gitignore": ".venv\n__pycache__\n", "pyproject.toml": `${PYPROJECT}\n${pyproject}` },
  source: [
    "src/sums/__init__.py",
    ({ add, twice }) => `def add(a, b):\n    return ${add}\n\n\ndef twice(a):\n    return ${twice}\n`,
  ],
  tests: [
    "tests/test_sums.py",
    (cases) =>
      [
        "import six\nfrom sums import add, twice\n",
        ...cases.map(([name, actual, expected]) => `\ndef test_${name}():\n    assert ${actual} == ${expected}\n`),
      ].join("\n"),
  ],
  ...more,
});

const java = {
  source: [
    "src/main/java/Sums.java",
    ({ add, twice }) =>
      `class Sums {\n  static int add(int a, int b) { return ${add}; }\n  static int twice(int a) { return ${twice}; }\n}\n`,
  ],
  tests: [
    "src/test/java/SumsTest.java",
    (cases) =>
      [
        "public class SumsTest {",
        ...cases.map(
          ([name, actual, expected]) =>
            `  @org.junit.Test\n  public void ${name}() {\n    org.junit.Assert.assertEquals(${expected}, Sums.${actual});\n  }`,
        ),
        "}\n",
      ].join("\n"),
  ],
};

/** These Java processes do not live long enough to repay an optimising compiler, or a parallel collector. */
const SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

/**
 * `lock` makes the project's lockfile, and `setUp` and `verify` are what `init` should find. In one project of each
 * language the Worker `breaksFirst`, which costs two more installs and reads no other kind of report.
 */
export const PROJECTS = {
  "npm with no lockfile, and Mocha": node(
    { scripts: { test: "mocha --bail" }, devDependencies: { mocha: "10" } },
    { setUp: "npm install --no-package-lock", verify: "npm test", breaksFirst: true },
  ),
  "npm with a lockfile, and Jest": node(
    { scripts: { test: "jest" }, devDependencies: { jest: "29" } },
    { lock: "npm install --package-lock-only", setUp: "npm ci", verify: "npm test" },
  ),
  "Yarn and tape": node(
    // Later releases bring thousands of files of polyfills.
    { scripts: { test: "tape test/*.js" }, devDependencies: { tape: "4.0" } },
    {
      lock: "npx --yes yarn@1 install",
      setUp: /yarn\S* install --frozen-lockfile$/,
      verify: /yarn\S* test$/,
      tests: [
        "test/index.test.js",
        javascriptTests(
          `${requires("../index.js")}\nconst test = require("tape");`,
          (name, actual, expected) => `test("${name}", (t) => {\n  t.equal(${actual}, ${expected});\n  t.end();\n});`,
        ),
      ],
    },
  ),
  "a pnpm workspace that builds first, and Vitest": {
    files: {
      ".gitignore": "node_modules\ndist\n",
      "package.json": json({ private: true }),
      "pnpm-workspace.yaml": "packages: [lib, app]\n",
      "lib/package.json": json({
        name: "lib",
        main: "dist/index.js",
        scripts: { build: "mkdir -p dist && cp sums.js dist/index.js" },
      }),
      "app/package.json": json({
        name: "app",
        scripts: { test: "vitest --globals" },
        devDependencies: { lib: "workspace:*", vitest: "3" },
      }),
    },
    source: ["lib/sums.js", javascript],
    tests: ["app/index.test.js", javascriptTests(requires("lib"), withAssert)],
    lock: "npx --yes pnpm@10 install --lockfile-only",
    setUp: /pnpm\S* install --frozen-lockfile && .*pnpm\S* -r --if-present run build$/,
    verify: /pnpm\S* -r --if-present run test$/,
  },
  "uv with a dependency group": python('[dependency-groups]\ntest = ["pytest", "six"]\n', {
    lock: "uv lock",
    setUp: "uv sync --frozen --group test",
    verify: ".venv/bin/python -m pytest",
    breaksFirst: true,
  }),
  "pip with an extra": python('[project.optional-dependencies]\ntests = ["six"]\n', {
    without: "uv",
    setUp: /^python3 -m venv .* pip install -e '\.\[tests\]' pytest$/,
    verify: ".venv/bin/python -m pytest",
  }),
  Poetry: python('[tool.poetry.group.test.dependencies]\npytest = "*"\nsix = "*"\n', {
    lock: "poetry lock",
    setUp: "poetry install --with test",
    verify: "poetry run pytest",
  }),
  Go: {
    files: { "go.mod": "module example.com/sums\n\ngo 1.21\n\nrequire golang.org/x/sync v0.8.0\n" },
    source: [
      "sums.go",
      ({ add, twice }) =>
        `package sums\n\nimport _ "golang.org/x/sync/errgroup"\n\nfunc add(a, b int) int { return ${add} }\nfunc twice(a int) int { return ${twice} }\n`,
    ],
    tests: [
      "sums_test.go",
      (cases) =>
        [
          'package sums\n\nimport "testing"\n',
          ...cases.map(
            ([name, actual, expected]) =>
              `func Test_${name}(t *testing.T) {\n\tif ${actual} != ${expected} {\n\t\tt.Error("wrong")\n\t}\n}\n`,
          ),
        ].join("\n"),
    ],
    lock: "go mod tidy",
    setUp: "go mod download",
    verify: "go test ./...",
    breaksFirst: true,
  },
  "Rust, with its tests beside its code": {
    files: {
      ".gitignore": "target\nCargo.lock\n",
      "Cargo.toml": '[package]\nname = "sums"\nversion = "1.0.0"\nedition = "2021"\n\n[dependencies]\nitoa = "1"\n',
    },
    source: [
      "src/lib.rs",
      ({ add, twice }) => `pub fn add(a: i32, b: i32) -> i32 { ${add} }\npub fn twice(a: i32) -> i32 { ${twice} }\n`,
    ],
    tests: [
      "src/lib.rs",
      (cases) =>
        [
          "\n#[cfg(test)]\nmod tests {\n    use super::*;",
          ...cases.map(
            ([name, actual, expected]) =>
              `    #[test]\n    fn ${name}() {\n        assert_eq!(${actual}, ${expected});\n    }`,
          ),
          "}\n",
        ].join("\n"),
    ],
    setUp: "",
    verify: "cargo test",
    breaksFirst: true,
  },
  Maven: {
    ...java,
    files: {
      ".gitignore": "target\n",
      ".mvn/jvm.config": SHORT_LIVED,
      "pom.xml": `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>test</groupId><artifactId>sums</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope></dependency>
  </dependencies>
</project>
`,
    },
    setUp: "",
    verify: "mvn --batch-mode test",
    breaksFirst: true,
  },
  Gradle: {
    ...java,
    files: {
      ".gitignore": "build\n.gradle\n",
      "gradle.properties": `org.gradle.jvmargs=${SHORT_LIVED}\n`,
      "settings.gradle": 'rootProject.name = "sums"\n',
      "build.gradle":
        'plugins { id "java" }\nrepositories { mavenCentral() }\ndependencies { testImplementation "junit:junit:4.13.2" }\n',
    },
    setUp: "",
    verify: "gradle test",
  },
};

/** The source and the tests of a project, by path. */
export function filesOf({ source, tests }, code, cases) {
  const files = { [source[0]]: source[1](code) };
  return { ...files, [tests[0]]: (files[tests[0]] ?? "") + tests[1](cases) };
}
