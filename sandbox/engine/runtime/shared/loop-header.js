// Reads the value of `@for`: `item of list; track key`.
//
// One regular expression could say this, but it would take cubic time on a long run of spaces.

/**
 * @typedef {object} LoopHeader
 * @property {string} item
 * @property {string} list
 * @property {string} [key]
 */

const LINE_BREAK = /[\n\r\u2028\u2029]/;

/**
 * The renderer's reading: whatever precedes the item's name is ignored, and a trailing line break is invalid.
 * @param {string} text
 */
export function searchLoopHeader(text) {
  return readHeader(text, /\b(\w+)\s+of(\s+)/.exec(text), false);
}

/**
 * The validator's reading: the header is the whole value, give or take whitespace around it.
 * @param {string} text
 */
export function matchLoopHeader(text) {
  return readHeader(text, /^\s*(\w+)\s+of(\s+)/.exec(text), true);
}

/**
 * @param {string} text
 * @param {RegExpExecArray | null} head The item's name, `of` and the whitespace after it.
 * @param {boolean} padded Whether whitespace may follow the header.
 * @returns {LoopHeader | null}
 */
function readHeader(text, head, padded) {
  if (!head) return null;
  const [, item, gap] = head;
  const start = head.index + head[0].length;
  const end = padded ? text.trimEnd().length : text.length;
  let lastLine = end;
  while (lastLine > 0 && !LINE_BREAK.test(text[lastLine - 1])) lastLine--;

  /**
   * The expression that ends the header, if it lies on one line.
   * @param {number} from
   * @param {string} before The whitespace that leads up to it.
   */
  const final = (from, before) => {
    if (from < text.length) return from >= lastLine ? text.slice(from, end) : null;
    return padded || from > lastLine ? spareSpace(before) : null;
  };

  /** @type {LoopHeader | null} */
  let withBlankList = null;
  for (const clause of text.slice(start).matchAll(/;\s*track(\s+)/g)) {
    const key = final(start + clause.index + clause[0].length, clause[1]);
    if (key === null) continue;
    const list = text.slice(start, start + clause.index).trimEnd();
    if (list) return LINE_BREAK.test(list) ? withBlankList : { item, list, key };
    const blank = spareSpace(gap);
    if (blank) withBlankList = { item, list: blank, key };
  }
  const list = final(start, gap);
  return list === null ? withBlankList : { item, list };
}

/**
 * Where an expression is missing, a second space after its keyword counts as a blank one.
 * @param {string} whitespace
 */
function spareSpace(whitespace) {
  return /./.test(whitespace.slice(1)) ? ' ' : null;
}
