// Tells code from the strings and comments in it.
// Each pattern accepts a missing closer, so that no attempt fails after reading far and the search stays linear.

/** A string in a template expression. Backticks are not BaseNative's, but what they hold is text all the same. */
export const STRING = /'(?:[^'\\]|\\[^])*'?|"(?:[^"\\]|\\[^])*"?|`(?:[^`\\]|\\[^])*`?/g;

const LINE_STRING = /'(?:[^'\\\n]|\\[^])*'?|"(?:[^"\\\n]|\\[^])*"?/;
const BLOCK_COMMENT = /\/\*[^]*?(?:\*\/|$)/;
const LINE_COMMENT = /\/\/.*/;
const BACKTICK_STRING = /`(?:[^`\\]|\\[^])*`?/;
const REGEX_LITERAL = /\/(?<=(?:[=(,:!&|?]|return) ?\/)(?:[^/\\\n]|\\.)+\/?/;

/** A global pattern that matches any of several. @param {RegExp[]} patterns */
export const anyOf = (patterns) => new RegExp(patterns.map(({ source }) => source).join('|'), 'g');

export const SCRIPT_TEXT = anyOf([LINE_STRING, BACKTICK_STRING, BLOCK_COMMENT, LINE_COMMENT, REGEX_LITERAL]);
export const STYLE_TEXT = anyOf([LINE_STRING, BLOCK_COMMENT]);

/** The keyword in `let row of rows`, which the renderer ignores. */
export const LOOP_DECLARATION = /^\s*(?:let|const|var)\s+(?=\w+\s+of\s)/;

/** What `blank` puts in place of each character. No pattern takes it for white space or for part of a name. */
export const BLANK = '\0';

/**
 * The source with every match of `text` blanked, so that offsets stay as they were.
 * @param {string} source @param {RegExp} text
 */
export function blank(source, text) {
  return source.replace(text, (found) => BLANK.repeat(found.length));
}
