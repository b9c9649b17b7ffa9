// Finds the words in which two texts differ.

/** @typedef {[start: number, end: number]} Span */

const MOST_COMPARISONS = 4_000_000;

/**
 * The places of the items of a longest common subsequence, in each list.
 * @param {string[]} a @param {string[]} b
 */
function inCommon(a, b) {
  const width = b.length + 1;
  const longest = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = a[i] === b[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  const common = [new Set(), new Set()];
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) {
      common[0].add(i++);
      common[1].add(j++);
    } else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return common;
}

/**
 * For each of two texts, the spans that the other lacks. Spacing is ignored. Long texts are compared line by line.
 * @param {string[]} texts @returns {Span[][]}
 */
export function differences(texts) {
  const splits = [/(?:<\/?|[@:])?[\p{L}\p{N}_-]+>?|\S/gu, /\S.*/g, /\S[^]*/g].map((pattern) =>
    texts.map((text) => [...text.matchAll(pattern)]),
  );
  const parts = splits.find(([a, b]) => a.length * b.length <= MOST_COMPARISONS) ?? [];
  const [a, b] = parts.map((its) => its.map(([words]) => words));
  return inCommon(a, b).map((common, side) => {
    /** @type {Span[]} */
    const spans = [];
    parts[side].forEach(({ 0: words, index }, place) => {
      if (common.has(place)) return;
      if (place && !common.has(place - 1)) spans[spans.length - 1][1] = index + words.length;
      else spans.push([index, index + words.length]);
    });
    return spans;
  });
}
