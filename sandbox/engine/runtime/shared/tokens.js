// Splits an expression into tokens.

import { CodedError, excerpt } from './diagnostics.js';

/**
 * @typedef {object} Token
 * @property {'name' | 'number' | 'string' | 'symbol' | 'end'} kind
 * @property {string} text For a string, its value.
 */

const TOKEN = /\s*(?:([A-Za-z_$][\w$]*)|(\d[\d.]*)|([=!]==?|[<>]=?|&&|\|\||[-+*/%!()[\]{}.,:;?])|(\S)|$)/y;
const NUMBER = /^\d+(?:\.\d+)?$/;

/**
 * Reads the whole source at once, so a bad token is reported ahead of any bad grammar.
 * @param {string} source
 * @returns {Token[]} The last one is of kind `end`.
 */
export function tokenize(source) {
  /** @type {Token[]} */
  const tokens = [];
  TOKEN.lastIndex = 0;
  for (;;) {
    const [, name, number, symbol, other] = /** @type {RegExpExecArray} */ (TOKEN.exec(source));
    if (name) tokens.push({ kind: 'name', text: name });
    else if (symbol) tokens.push({ kind: 'symbol', text: symbol });
    else if (number) {
      if (!NUMBER.test(number)) throw new CodedError('BN_EXPR_INVALID_NUMBER', `${excerpt(number)} is not a number`);
      tokens.push({ kind: 'number', text: String(Number(number)) });
    } else if (other === '"' || other === "'") {
      const { text, end } = readString(source, TOKEN.lastIndex, other);
      tokens.push({ kind: 'string', text });
      TOKEN.lastIndex = end;
    } else if (other) {
      const [character] = source.slice(TOKEN.lastIndex - 1, TOKEN.lastIndex + 1);
      throw new CodedError('BN_EXPR_INVALID_TOKEN', `the character ${JSON.stringify(character)} is not allowed here`);
    } else {
      tokens.push({ kind: 'end', text: '' });
      return tokens;
    }
  }
}

/**
 * @param {string} source
 * @param {number} start The offset just after the opening quote.
 * @param {string} quote
 */
function readString(source, start, quote) {
  for (let at = start; at < source.length; at += source[at] === '\\' ? 2 : 1) {
    if (source[at] === quote) return { text: source.slice(start, at).replace(/\\(.)/gs, unescaped), end: at + 1 };
  }
  throw new CodedError('BN_EXPR_UNTERMINATED_STRING', `a string has no closing ${quote}`);
}

/**
 * @param {string} _escape
 * @param {string} character
 */
function unescaped(_escape, character) {
  return { n: '\n', r: '\r', t: '\t' }[character] ?? character;
}
