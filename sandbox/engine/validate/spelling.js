// Finds the known name that a misspelt one most likely stands for.

/** Steps of comparison for one template. Without a cap, many loops and many unknown names cost their product. */
const BUDGET = 2_000_000;

export class Speller {
  budget = BUDGET;

  /**
   * The nearest candidate within a third of the name's length plus one edit, ignoring case.
   * @param {string} name
   * @param {Iterable<string>[]} groups
   */
  nearest(name, groups) {
    let limit = Math.floor(name.length / 3) + 1;
    let best;
    for (const group of groups) {
      for (const candidate of group) {
        if (--this.budget < 0) return best;
        if (Math.abs(candidate.length - name.length) > limit) continue;
        this.budget -= name.length * candidate.length;
        if (this.budget < 0) return best;
        const edits = editDistance(name.toLowerCase(), candidate.toLowerCase());
        if (edits <= limit) [best, limit] = [candidate, edits - 1];
      }
    }
    return best;
  }
}

/**
 * @param {string} a
 * @param {string} b
 */
function editDistance(a, b) {
  let row = [];
  for (let j = 0; j <= b.length; j++) row.push(j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length];
}
