import fc from "fast-check";
import { expect, test } from "vitest";
import { truncate } from "../../src/lib/text";

test("truncating keeps whole characters only", () => {
  const character = fc.constantFrom("a", "好", "😀", "👨‍👩‍👧", "e\u0301", "👍🏽");
  fc.assert(
    fc.property(
      fc.array(character, { minLength: 1, maxLength: 40 }),
      fc.integer({ min: 1, max: 60 }),
      (characters, length) => {
        const truncated = truncate(characters.join(""), length);
        const beginnings = characters.map((_, count) => `${characters.slice(0, count).join("")}…`);
        expect([...beginnings, characters.join("")]).toContain(truncated);
        expect(truncated.length).toBeLessThanOrEqual(length);
      },
    ),
  );
});
