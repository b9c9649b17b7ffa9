// Finds the `{{ }}` in a text and fills them in.

/**
 * @typedef {object} Interpolation
 * @property {number} start The offset of `{{`.
 * @property {number} end The offset after `}}`.
 * @property {string} source
 */

/**
 * The first `}}` closes, even inside a string. Blank and unclosed ones are plain text.
 * @param {string} text
 * @returns {Interpolation[]}
 */
export function findInterpolations(text) {
  const found = [];
  for (let start = text.indexOf('{{'); start >= 0;) {
    const close = text.indexOf('}}', start + 2);
    if (close < 0) break;
    const source = text.slice(start + 2, close).trim();
    if (source) found.push({ start, end: close + 2, source });
    start = text.indexOf('{{', close + 2);
  }
  return found;
}

/**
 * The text in pieces, with what `fill` gives in place of each interpolation.
 * @template T
 * @param {string} text
 * @param {(source: string) => T} fill
 * @returns {(string | T)[]}
 */
export function interpolate(text, fill) {
  const pieces = [];
  let at = 0;
  for (const { start, end, source } of findInterpolations(text)) {
    pieces.push(text.slice(at, start), fill(source));
    at = end;
  }
  pieces.push(text.slice(at));
  return pieces;
}
