// Signals, computeds, effects and batches.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { batch, computed, effect, signal } from '../../engine/runtime/index.js';

function recorded(read) {
  const seen = [];
  return { seen, handle: effect(() => void seen.push(read())) };
}

test('set takes a value or an updater, and calling with an argument only reads', () => {
  const count = signal(1);
  count.set((old) => old + 1);
  assert.equal(count(9), 2);
  assert.equal(count.peek(), 2);
  assert.deepEqual([count.name, count.length], ['accessor', 0]);
});

test('an identical write and a peek wake nothing', () => {
  const [list, peeked] = [signal([]), signal(0)];
  const { seen } = recorded(() => list().length + peeked.peek());
  list().push(1);
  list.set(list());
  peeked.set(5);
  assert.deepEqual(seen, [0]);
});

test('an effect follows only what its last run read', () => {
  const [useA, a, b] = [signal(true), signal('a'), signal('b')];
  const { seen } = recorded(() => (useA() ? a() : b()));
  b.set('b2');
  useA.set(false);
  a.set('a2');
  assert.deepEqual(seen, ['a', 'b2']);
});

test('an effect runs once for a write, after every computed has settled', () => {
  const n = signal(1);
  const double = computed(() => n() * 2);
  const sum = computed(() => n() + double());
  const { seen } = recorded(() => `${n()} ${double()} ${sum()}`);
  n.set(2);
  assert.deepEqual(seen, ['1 2 3', '2 4 6']);
});

test('a computed is eager, and silent when its value stays the same', () => {
  const n = signal(1);
  let runs = 0;
  const odd = computed(() => (runs++, n() % 2));
  n.set(3);
  assert.equal(runs, 2);
  const { seen } = recorded(odd);
  n.set(5);
  assert.deepEqual(seen, [1]);
});

test('effects run in the order in which they last subscribed', () => {
  const n = signal(0);
  const order = [];
  const first = effect(() => void order.push(`first ${n()}`));
  effect(() => void order.push(`second ${n()}`));
  first();
  n.set(1);
  assert.deepEqual(order.slice(3), ['second 1', 'first 1']);
});

test('a cleanup runs before the next run and once on disposal', () => {
  const n = signal(0);
  const log = [];
  const handle = effect(() => {
    const value = n();
    log.push(`run ${value}`);
    return () => log.push(`clean ${value}`);
  });
  n.set(1);
  handle.dispose();
  handle.dispose();
  n.set(2);
  assert.deepEqual(log, ['run 0', 'clean 0', 'run 1', 'clean 1']);
});

test('a batch holds computeds and effects until the outermost one ends', () => {
  const n = signal(1);
  const double = computed(() => n() * 2);
  const { seen } = recorded(double);
  const inside = batch(() => {
    batch(() => n.set(2));
    n.set(3);
    return [n(), double()];
  });
  assert.deepEqual(inside, [3, 2]);
  assert.deepEqual(seen, [2, 6]);
});

test('an exception in an effect comes out of set, and the other effects still run', () => {
  const n = signal(0);
  effect(() => assert.notEqual(n(), 1, 'boom'));
  const { seen } = recorded(n);
  assert.throws(() => n.set(1), /boom/);
  n.set(2);
  assert.deepEqual(seen, [0, 1, 2]);
});

test('an effect that changes what it read is stopped, after the write', () => {
  const n = signal(0);
  assert.throws(() => effect(() => n.set(n() + 1)), { code: 'BN_EFFECT_LOOP' });
  assert.equal(n(), 1);
});

test('a cycle between effects may converge, and is stopped if it does not', () => {
  const [a, b, limit] = [signal(0), signal(0), signal(50)];
  effect(() => b.set(Math.min(a() + 1, limit())));
  effect(() => a.set(b()));
  assert.equal(a(), 50);
  assert.throws(() => limit.set(Infinity), { code: 'BN_EFFECT_LOOP' });
  limit.set(7);
  assert.equal(a(), 7);
});
