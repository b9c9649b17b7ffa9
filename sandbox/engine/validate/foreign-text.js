// Finds other frameworks' blocks, single braces and reactive calls anywhere in the text.

/** @typedef {{offset: number, text: string, framework: string, keyword: string}} ForeignText */

const CALLS = /(?:(\$state|\$derived|\$effect)|\b(ref)|\b(useState|useEffect|useMemo))\s*\(/g;
const SCRIPT_TAG_OR_BRACES = /<\/?script|(?<!\{)\{[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*\}(?!\})/g;

/**
 * @param {string} source
 * @returns {ForeignText[]}
 */
export function findForeignText(source) {
  const calls = Array.from(source.matchAll(CALLS), ({ 0: text, 1: rune, 2: ref, 3: hook, index }) => ({
    offset: index,
    text,
    framework: rune ? 'Svelte' : ref ? 'Vue' : 'React',
    keyword: rune ?? ref ?? hook,
  }));
  return [
    ...findBlocks(source, 'Angular', /@(if|else if|for|switch|empty|defer)\s*\(/g, ')', /\s*\{/y),
    ...findBlocks(source, 'Svelte', /\{#(if|each|await)\b/g, '}', /(?:)/y),
    ...findSingleBraces(source),
    ...calls,
  ];
}

/**
 * Finds `{name}` and `{a.b}` anywhere but in a script.
 * @param {string} source
 * @returns {Generator<ForeignText>}
 */
function* findSingleBraces(source) {
  let inScript = false;
  for (const { 0: text, index } of source.matchAll(SCRIPT_TAG_OR_BRACES)) {
    if (text[0] === '<') inScript = text === '<script';
    else if (!inScript) yield { offset: index, text, framework: 'React', keyword: '{' };
  }
}

/**
 * Finds an opener, then everything up to the first closer, then what must follow it.
 * @param {string} source
 * @param {string} framework
 * @param {RegExp} opener Global.
 * @param {string} closer
 * @param {RegExp} follower Sticky.
 * @returns {ForeignText[]}
 */
function findBlocks(source, framework, opener, closer, follower) {
  const found = [];
  for (let match; (match = opener.exec(source));) {
    const close = source.indexOf(closer, opener.lastIndex);
    if (close < 0) break;
    follower.lastIndex = close + 1;
    if (follower.test(source)) {
      found.push({
        offset: match.index,
        text: source.slice(match.index, follower.lastIndex),
        framework,
        keyword: match[1],
      });
    }
    // Any other opener before this closer would fare the same, so no text is searched twice.
    opener.lastIndex = close + 1;
  }
  return found;
}
