// Reads tags and attributes from raw text, in one pass and without building a tree.

/**
 * @typedef {{name: string, value: string | null, offset: number}} Attribute
 * @typedef {{name: string, closing: boolean, selfClosing: boolean, attributes: Attribute[]}} Tag
 */

const ATTRIBUTE = /([^ \t\n\r\f="'/<>]+)(?:[ \t\n\r\f]*=[ \t\n\r\f]*(?:"([^"]*)"?|'([^']*)'?|([^ \t\n\r\f>]*)))?/g;

/**
 * A comment or tag that never ends stops the reading.
 * @param {string} source
 * @returns {Tag[]}
 */
export function readTags(source) {
  const tags = [];
  const opener = /<!--|<(\/?)([A-Za-z][\w-]*)/g;
  for (let match; (match = opener.exec(source));) {
    const [, slash, name] = match;
    const start = opener.lastIndex;
    const end = name ? endOfTag(source, start) : source.indexOf('-->', start);
    if (end < 0) break;
    opener.lastIndex = end + 1;
    if (!name) continue;
    tags.push({
      name: name.toLowerCase(),
      closing: slash === '/',
      selfClosing: source[end - 1] === '/',
      attributes: slash ? [] : readAttributes(source.slice(start, end), start),
    });
  }
  return tags;
}

/**
 * The first `>` outside quotes, or -1. A quote with no partner is an ordinary character.
 * @param {string} source
 * @param {number} start
 */
function endOfTag(source, start) {
  for (let at = start; at < source.length; at++) {
    const character = source[at];
    if (character === '>') return at;
    if (character === '"' || character === "'") at = Math.max(at, source.indexOf(character, at + 1));
  }
  return -1;
}

/**
 * @param {string} text
 * @param {number} offset Where the text lies in the source.
 * @returns {Attribute[]}
 */
function readAttributes(text, offset) {
  return Array.from(text.matchAll(ATTRIBUTE), (match) => ({
    name: match[1],
    value: match[2] ?? match[3] ?? match[4] ?? null,
    offset: offset + match.index,
  }));
}
