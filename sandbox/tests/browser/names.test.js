import assert from 'node:assert/strict';
import { test } from 'node:test';
import axe from 'axe-core';
import { isKey, keyEvents } from '../../worker/browser/keyboard.js';
import { AXE_RULES, ROLES } from '../../worker/browser/names.js';

test("the rules are axe-core's", () => {
  assert.deepEqual([...AXE_RULES].sort(), axe.getRules().map(({ ruleId }) => ruleId).sort());
});

test('axe-core knows each role', () => {
  const { ariaRoles } = axe.utils.getStandards();
  assert.deepEqual([...ROLES].filter((role) => !(role in ariaRoles) && role !== 'generic'), []);
});

test('every printable character has a key', () => {
  const characters = Array.from({ length: 95 }, (_, at) => String.fromCharCode(32 + at));
  assert.deepEqual(characters.map((character) => keyEvents(character)[0].text), characters);
});

test('a chord is a key only if each part is', () => {
  assert.deepEqual(['Shift+Tab', 'Control++', '+', 'Ctrl+A', 'Return', ''].filter(isKey), ['Shift+Tab', 'Control++', '+']);
});

test('a chord holds its modifiers while its last key goes down and up', () => {
  const told = (chord) => keyEvents(chord).map(({ type, key, text, modifiers }) => [type, key, text, modifiers].join());
  assert.deepEqual(told('Shift+Digit1'), ['rawKeyDown,Shift,,8', 'keyDown,!,!,8', 'keyUp,!,,8', 'keyUp,Shift,,0']);
  assert.equal(told('Control+a')[1], 'rawKeyDown,a,,2');
});
