import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import axe from 'axe-core';
import { AXE_RULES, isKey, ROLES } from '../../worker/browser/names.js';

const playwright = (file) => readFileSync(new URL(`../../node_modules/playwright-core/${file}`, import.meta.url), 'utf8');

test("the rules are axe-core's", () => {
  assert.deepEqual([...AXE_RULES].sort(), axe.getRules().map(({ ruleId }) => ruleId).sort());
});

test("the roles are Playwright's", () => {
  const [, union] = /getByRole\(role: ([^,]+),/.exec(playwright('types/types.d.ts'));
  assert.deepEqual([...ROLES].sort(), union.match(/\w+/g).sort());
});

test("every key of Playwright's keyboard is known", () => {
  const keys = Array.from(playwright('lib/coreBundle.js').matchAll(/^\s*"(\w+)": \{ "keyCode"/gm), ([, key]) => key);
  assert.ok(keys.length > 100);
  assert.deepEqual(keys.filter((key) => !isKey(key)), []);
});

test('a chord is a key only if each part is', () => {
  assert.deepEqual(['Shift+Tab', 'Control++', '+', 'Ctrl+A', 'Return', ''].filter(isKey), ['Shift+Tab', 'Control++', '+']);
});
