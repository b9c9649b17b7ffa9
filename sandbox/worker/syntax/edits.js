// Edits a template's source, and converts between offsets and lines.
import { lastStartingBy } from './regions.js';

/** @typedef {{start: number, end: number, text: string}} Edit */

/**
 * Applies edits from left to right. One that overlaps an earlier one is left out.
 * @param {string} source @param {Edit[]} edits
 * @returns {{text: string, originalOffset: (offset: number) => number}}
 */
export function applyEdits(source, edits) {
  let text = '';
  let copied = 0;
  /** Each stretch of the result, with the span of the source that it stands for. */
  const pieces = [{ start: 0, from: 0, to: Infinity }];
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (edit.start < copied) continue;
    text += source.slice(copied, edit.start);
    pieces.push({ start: text.length, from: edit.start, to: edit.end });
    text += edit.text;
    pieces.push({ start: text.length, from: edit.end, to: Infinity });
    copied = edit.end;
  }
  return {
    text: text + source.slice(copied),
    originalOffset(offset) {
      const { start, from, to } = pieces[lastStartingBy(pieces, offset)];
      return Math.min(from + offset - start, to);
    },
  };
}

/** Lines and columns count from 1, and only a line feed ends a line, as in the validator. @param {string} source */
export function linesOf(source) {
  const lines = [{ start: 0 }];
  for (let end = -1; (end = source.indexOf('\n', end + 1)) >= 0;) lines.push({ start: end + 1 });
  return {
    /** @param {{line: number, col: number}} position */
    offsetOf: ({ line, col }) => (lines[line - 1]?.start ?? source.length) + col - 1,
    /** @param {number} offset */
    positionOf(offset) {
      const index = lastStartingBy(lines, offset);
      return { line: index + 1, col: offset - lines[index].start + 1 };
    },
  };
}
