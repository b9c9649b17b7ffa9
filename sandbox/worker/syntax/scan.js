// Splits a template into tags, comments and text, with positions.
//
// It follows HTML's tokenizer. parse5's own takes quadratic time on a tag with many attributes, folds the letter case
// that tells `className` from `classname`, and has no positions for attribute values.

/** @typedef {{start: number, end: number}} Span */
/** @typedef {Span & {name: string, value: string | null, valueStart: number, quoted: boolean}} Attribute */
/**
 * @typedef {object} TagFields
 * @property {'open' | 'close'} kind
 * @property {string} name In lower case.
 * @property {string} spelling The name as written.
 * @property {Attribute[]} attributes
 * @property {boolean} selfClosing
 */
/** @typedef {Span & TagFields} Tag */
/** @typedef {Span & {kind: 'text', rawIn: Tag | null}} Text `rawIn` is the script, style or the like that holds it. */
/** @typedef {Span & {kind: 'comment', closed: boolean}} Comment */
/** @typedef {Tag | Text | Comment} Token */

const RAW_TEXT_ENDS = new Map(
  ['script', 'style', 'textarea', 'title'].map((name) => [name, new RegExp(`</${name}[\\t\\n\\f\\r />]`, 'gi')]),
);
const MARKUP = /<!--|<\/?[A-Za-z]|\{\{/g;
const COMMENT = /<!--(?:-?>|[^]*?--!?>)/y;
const TAG_NAME = /<(\/?)([^\t\n\f\r />]+)/y;
const GAP = /[\t\n\f\r /]*/y;
const NAME = /[^][^\t\n\f\r />=]*/y;
// A quote that is never closed is an ordinary character, as on the server. HTML would drop the rest of the template.
const VALUE = /([\t\n\f\r ]*=[\t\n\f\r ]*)(?:"([^"]*)"|'([^']*)'|([^\t\n\f\r >]*))/y;
const INTERPOLATION = /\{\{+(?!\{)((?:(?!\{\{)[^])*?)\}\}/y;
const STRING_OR_TAG = /'[^']*'|"[^"]*"|(<\/|<[A-Za-z][^<>]*>)/g;

/**
 * Matches a sticky pattern at an offset, or searches from there with a global one.
 * @param {RegExp} pattern @param {string} source @param {number} offset
 */
export function matchAt(pattern, source, offset) {
  pattern.lastIndex = offset;
  return pattern.exec(source);
}

/**
 * Keeps a function's latest result, since several readers look at each template in turn.
 * @template T @param {(template: string) => T} read @returns {(template: string) => T}
 */
export function rememberLast(read) {
  /** @type {{template: string, result: T} | undefined} */
  let last;
  return (template) => {
    if (last?.template !== template) last = { template, result: read(template) };
    return last.result;
  };
}

/** A template's tokens in order. They are shared between callers, who must not change them. */
export const scan = rememberLast((template) => {
  /** @type {Token[]} */
  const tokens = [];
  let textStart = 0;
  let offset = 0;
  for (let found; (found = matchAt(MARKUP, template, offset));) {
    const start = found.index;
    if (found[0] === '{{') {
      offset = skipInterpolation(template, start);
      continue;
    }
    const token = found[0] === '<!--' ? readComment(template, start) : readTag(template, start);
    if (!token) break;
    if (start > textStart) tokens.push({ kind: 'text', start: textStart, end: start, rawIn: null });
    tokens.push(token);
    offset = token.end;
    // The server lets `/>` close any element, and so does JSX.
    const rawEnd = token.kind === 'open' && !token.selfClosing && RAW_TEXT_ENDS.get(token.name);
    if (rawEnd) {
      offset = matchAt(rawEnd, template, offset)?.index ?? template.length;
      tokens.push({ kind: 'text', start: token.end, end: offset, rawIn: token });
    }
    textStart = offset;
  }
  if (textStart < template.length) tokens.push({ kind: 'text', start: textStart, end: template.length, rawIn: null });
  return tokens;
});

/** @param {string} template */
export function startTags(template) {
  return /** @type {Tag[]} */ (scan(template).filter((token) => token.kind === 'open'));
}

/** @param {Tag} tag @param {string} name */
export function attributeOf(tag, name) {
  return tag.attributes.find((attribute) => attribute.name === name);
}

/**
 * Where to look for tags again after a `{{`. The `<` in `{{ a <b }}` or `{{ '<b>' }}` is meant as code.
 * @param {string} template @param {number} start
 */
function skipInterpolation(template, start) {
  const found = matchAt(INTERPOLATION, template, start);
  if (found && !holdsTag(found[1])) return start + found[0].length;
  let end = start;
  while (template[end] === '{') end += 1;
  return end;
}

/** @param {string} expression */
function holdsTag(expression) {
  return expression.includes('<') && [...expression.matchAll(STRING_OR_TAG)].some((found) => found[1]);
}

/** @param {string} template @param {number} start @returns {Comment} */
function readComment(template, start) {
  const found = matchAt(COMMENT, template, start);
  return { kind: 'comment', start, end: found ? start + found[0].length : template.length, closed: found !== null };
}

/** @param {string} template @param {number} start @returns {Tag | null} Null if the tag never ends. */
function readTag(template, start) {
  const [head, slash, spelling] = /** @type {RegExpExecArray} */ (matchAt(TAG_NAME, template, start));
  /** @type {Attribute[]} */
  const attributes = [];
  for (let offset = start + head.length; ;) {
    const [gap] = /** @type {RegExpExecArray} */ (matchAt(GAP, template, offset));
    offset += gap.length;
    if (offset >= template.length) return null;
    if (template[offset] === '>') {
      const kind = slash ? 'close' : 'open';
      const selfClosing = gap.endsWith('/');
      return { kind, start, end: offset + 1, name: spelling.toLowerCase(), spelling, attributes, selfClosing };
    }
    const attribute = readAttribute(template, offset);
    attributes.push(attribute);
    offset = attribute.end;
  }
}

/** @param {string} template @param {number} start @returns {Attribute} */
function readAttribute(template, start) {
  const [name] = /** @type {RegExpExecArray} */ (matchAt(NAME, template, start));
  const nameEnd = start + name.length;
  const found = matchAt(VALUE, template, nameEnd);
  if (!found) return { name, start, end: nameEnd, value: null, valueStart: nameEnd, quoted: false };
  const [whole, equals, double, single, bare] = found;
  const quoted = bare === undefined;
  const valueStart = nameEnd + equals.length + (quoted ? 1 : 0);
  return { name, start, end: nameEnd + whole.length, value: double ?? single ?? bare, valueStart, quoted };
}
