// The expression language against JavaScript itself, and under random and oversized input.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { compileExpression, evaluateExpression } from '../../engine/runtime/shared/expression.js';
import { matchLoopHeader, searchLoopHeader } from '../../engine/runtime/shared/loop-header.js';
import { assertLinear, collecting, filled, seeded } from './support.js';

test('operators bind, coerce and short-circuit as in JavaScript', () => {
  const { pick } = seeded(1);
  const operators = '|| && === !== == != < <= > >= + - * / %'.split(' ');
  const generate = (depth) =>
    depth === 0
      ? pick(['0', '2', '3.5', "''", "'4'", 'null', 'undefined', 'true', 'word', 'word.length', '[1]'])
      : pick([
          () => `${generate(depth - 1)} ${pick(operators)} ${generate(depth - 1)}`,
          () => `${generate(depth - 1)} ${pick(operators)} ${generate(0)}`,
          () => `${pick(['!', '-', '+'])} ${generate(depth - 1)}`,
          () => `(${generate(depth - 1)})`,
          () => `${generate(depth - 1)} ? ${generate(depth - 1)} : ${generate(depth - 1)}`,
        ])();
  const sources = Array.from({ length: 2000 }, () => generate(4));
  const expected = runInNewContext(`[${sources}]`, { word: 'ab' });
  sources.forEach((source, index) => {
    const value = evaluateExpression(source, { word: 'ab' });
    assert.equal(`${typeof value} ${value}`, `${typeof expected[index]} ${expected[index]}`, source);
  });
});

test('only a method has a receiver', () => {
  const context = {
    self() {
      return this;
    },
  };
  context.box = { self: context.self };
  assert.equal(evaluateExpression('box.self()', context), context.box);
  assert.equal(evaluateExpression("(box['self'])()", context), context.box);
  assert.equal(evaluateExpression('self()', context), undefined);
});

test('keys of nothing and arguments of a non-function are not evaluated', () => {
  const log = [];
  evaluateExpression('none[log.push(1)]; none(log.push(2)); log.push(3)', { log });
  assert.deepEqual(log, [3]);
});

test("an error abandons the program, keeps earlier effects and carries the exception's code", () => {
  const options = collecting();
  const log = [];
  const fail = () => assert.fail(Object.assign(new Error('no'), { code: 'MINE' }));
  assert.equal(evaluateExpression('log.push(1); fail(); log.push(2)', { log, fail }, options), undefined);
  assert.deepEqual([log, options.codes], [[1], ['MINE']]);
});

test('a token error wins over an earlier grammar error', () => {
  assert.equal(compileExpression(') a = 1').error.code, 'BN_EXPR_INVALID_TOKEN');
});

test('long runs of operators, members and calls evaluate', () => {
  const loop = () => loop;
  loop.next = loop;
  assert.equal(evaluateExpression(`0${'+1'.repeat(100_000)}`), 100_000);
  assert.equal(evaluateExpression(`${'!'.repeat(100_001)}1`), false);
  assert.equal(evaluateExpression(`loop${'.next()'.repeat(30_000)}`, { loop }), loop);
});

test('nesting works up to its limit, and beyond it is refused by name', () => {
  const nested = (depth) => `${'0||1&&1==1<1+1*-['.repeat(depth)}1${']'.repeat(depth)}`;
  assert.equal(typeof evaluateExpression(nested(255)), 'boolean');
  for (const source of [nested(256), ...['(', '[', '{a:', 'f(', 'a[', 'a?b:'].map((unit) => unit.repeat(50_000))]) {
    assert.match(compileExpression(source).error.message, /nested more than 256 levels/);
  }
});

test('random text either parses or gets a known code', () => {
  const { text } = seeded(2);
  const pieces = [...'()[]{}.,:;?!+-*/%<>=&|\'"\\` \n', 'a', 'f', '1', '1.5', 'null', '&&', '===', 'é', '\ud83d'];
  const outcomes = new Set();
  for (let round = 0; round < 20_000; round++) {
    const source = text(pieces, 8);
    outcomes.add(compileExpression(source).error?.code ?? 'parsed');
    evaluateExpression(source, { a: [1], f: (x) => x });
  }
  const codes = ['INVALID_NUMBER', 'INVALID_OBJECT_KEY', 'INVALID_TOKEN', 'UNEXPECTED_TOKEN', 'UNTERMINATED_STRING'];
  assert.deepEqual([...outcomes].sort(), [...codes.map((code) => `BN_EXPR_${code}`), 'parsed']);
});

test('parsing is linear', () => {
  let fresh = 0;
  for (const unit of ['a+', 'a.', 'a;', '!', ' ', '1', '1.', "'\\", "'a'", 'a||b&&c*', '(a)', '[1,']) {
    // The suffix defeats the cache.
    assertLinear(
      unit,
      (size) => filled(unit, size),
      (source) => compileExpression(`${source}z${fresh++}`),
    );
  }
});

test('loop headers read as the equivalent regular expressions do', () => {
  const { text } = seeded(3);
  const pieces = [' ', ' ', '\n', ';', '; track ', ';track', 'xs', 'k'];
  const tidy = (parts) => parts && parts.map((part) => part?.trim());
  for (let round = 0; round < 20_000; round++) {
    const source = `${text([' ', '\n', 'let ', '$'], 1)}x of${text(pieces, 7)}`;
    for (const [read, pattern] of [
      [matchLoopHeader, /^\s*(\w+)\s+of\s+(.+?)(?:\s*;\s*track\s+(.+?))?\s*$/],
      [searchLoopHeader, /(\w+)\s+of\s+(.+?)(?:\s*;\s*track\s+(.+))?$/],
    ]) {
      const header = read(source);
      const expected = tidy(pattern.exec(source)?.slice(1) ?? null);
      assert.deepEqual(tidy(header && [header.item, header.list, header.key]), expected, JSON.stringify(source));
    }
  }
});
