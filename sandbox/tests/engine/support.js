// What the engine's tests share: seeded randomness, and a check on how work grows.

import assert from 'node:assert/strict';

/** Gives `pick(choices)` and `text(pieces, most)`, the same on every run. */
export function seeded(seed) {
  const below = (limit) => {
    seed = (Math.imul(seed, 1103515245) + 12345) >>> 0;
    return Math.floor((seed / 2 ** 32) * limit);
  };
  const pick = (choices) => choices[below(choices.length)];
  const text = (pieces, most) => Array.from({ length: below(most + 1) }, () => pick(pieces)).join('');
  return { pick, text };
}

/** Options that collect the codes of diagnostics in `codes`. */
export function collecting(more = {}) {
  const codes = [];
  return { ...more, codes, onDiagnostic: ({ code }) => codes.push(code) };
}

function cpuMilliseconds(work) {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/**
 * One input of 256 KiB must cost about as much as 32 of 8 KiB; quadratic work would cost 32 times as much.
 * It counts CPU time and takes the best of three tries, so a busy machine does not fail it.
 */
export function assertLinear(label, inputOfSize, run) {
  const small = inputOfSize(8 * 1024);
  const large = inputOfSize(256 * 1024);
  let pieces, whole;
  for (let attempt = 0; attempt < 3; attempt++) {
    pieces = cpuMilliseconds(() => Array.from({ length: 32 }, () => void run(small)));
    whole = cpuMilliseconds(() => run(large));
    if (whole < 8 * pieces + 50) return;
  }
  assert.fail(`${label}: ${whole} ms in one piece, ${pieces} ms in 32`);
}

/** `unit`, repeated to fill `size` characters. */
export function filled(unit, size) {
  return unit.repeat(Math.ceil(size / unit.length));
}
