// The edits that take a template round the validator's known bugs, and change nothing else that it checks.
// The repaired copy is only ever validated. What gets rendered is what the model wrote.
import { decodeHTMLStrict } from 'entities/decode';

import { LOOP_DECLARATION, STRING, STYLE_TEXT, anyOf } from './code.js';
import { foreignSyntax } from './drift.js';
import { applyEdits } from './edits.js';
import { placeAt, regionAt, regionsOf } from './regions.js';
import { attributeOf, scan } from './scan.js';

/** @import {Edit} from './edits.js' */
/** @import {Attribute, Span, Tag} from './scan.js' */

const VOID = 'area base br col embed hr img input link meta param source track wbr';
const END_TAG_OPTIONAL = 'li dt dd p rt rp option optgroup caption colgroup thead tbody tfoot tr td th';
const NEEDS_NO_END_TAG = new Set(`${VOID} ${END_TAG_OPTIONAL}`.split(' '));

/** The only values in which the server decodes entities. */
const DECODED = new Set(['@if', '@for', '@switch', '@case']);

/** How each of the validator's text patterns starts. */
const FOREIGN_HEAD = anyOf([
  /@(?:if|else if|for|switch|empty|defer)(?=\s*\()/,
  /\{#(?:if|each|await)\b/,
  /(?:\$(?:state|derived|effect)|\b(?:ref|useState|useEffect|useMemo))(?=\s*\()/,
]);
const SINGLE_BRACES = /(?<!\{)\{[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*\}(?!\})/g;
const TAG_START = /<(?=[A-Za-z/!])/g;

/**
 * The repaired copy, and a way back from its offsets to the template's.
 * @param {string} template @param {string[]} names
 */
export function repair(template, names) {
  // Two rounds, since the second rewrites whole values that the first may have edited within.
  const first = applyEdits(template, [...innocentWordRepairs(template, names), ...inertTextRepairs(template)]);
  const second = applyEdits(first.text, [...tagRepairs(first.text)]);
  /** @param {number} offset */
  const originalOffset = (offset) => first.originalOffset(second.originalOffset(offset));
  return { text: second.text, originalOffset };
}

/** @param {string} template @returns {Generator<Edit>} */
function* tagRepairs(template) {
  for (const token of scan(template)) {
    if (token.kind === 'open' || token.kind === 'close') {
      yield* nestingRepair(template, token);
      if (token.spelling === 'template') yield* token.attributes.flatMap(directiveRepair);
    } else if (token.kind === 'text' && token.rawIn) {
      yield* replacing(template, token, TAG_START, '< ');
    }
  }
  for (const region of regionsOf(template)) {
    // The validator takes the comparison in `{{ a <b }}` for a tag.
    if (region.kind === 'interpolation' && !region.attribute) yield* replacing(template, region, TAG_START, '< ');
  }
}

/**
 * The validator counts start and end tags without reading their names. So each tag of an element that needs no end
 * tag becomes an empty element, which keeps out of the count and still stands between its neighbours.
 * @param {string} template @param {Tag} tag @returns {Edit[]}
 */
function nestingRepair(template, tag) {
  const last = tag.end - 1;
  if (tag.kind === 'close')
    return NEEDS_NO_END_TAG.has(tag.name) ? [{ start: tag.start, end: tag.end, text: '<br/>' }] : [];
  if (tag.selfClosing) return [];
  if (NEEDS_NO_END_TAG.has(tag.name)) return [{ start: last, end: last, text: ' /' }];
  // The last slash of `<a href=/docs/>` belongs to the value.
  return template[last - 1] === '/' ? [{ start: last, end: last, text: ' ' }] : [];
}

/** Writes a directive's value as the renderer reads it. @param {Attribute} attribute @returns {Edit[]} */
function directiveRepair({ name, value, start, end }) {
  if (!value || !DECODED.has(name)) return [];
  const decoded = decodeHTMLStrict(value);
  const meant = name === '@for' ? decoded.replace(LOOP_DECLARATION, '') : decoded;
  if (meant === value) return [];
  // Decoding may leave both kinds of quote, and no attribute can hold both.
  const singleQuoted = meant.replace(STRING, (string) =>
    string.length > 1 && string[0] !== '`' && string.endsWith(string[0])
      ? `'${string.slice(1, -1).replace(/[^\w\n\r]/g, '_')}'`
      : string,
  );
  return singleQuoted.includes('"') ? [] : [{ start: start + name.length, end, text: `="${singleQuoted}"` }];
}

/** Takes out `{{` wherever the server does not interpolate. @param {string} template @returns {Generator<Edit>} */
function* inertTextRepairs(template) {
  for (const token of scan(template)) {
    const { start, end } = token;
    if (token.kind === 'comment' && token.closed) yield { start, end, text: '<!---->' };
    if (token.kind !== 'text' || !token.rawIn) continue;
    if (token.rawIn.name === 'script' && attributeOf(token.rawIn, 'type')?.value !== 'application/json') {
      yield* replacing(template, token, /\{(?=\{)/g, ' ');
    } else if (token.rawIn.name === 'style') {
      yield* bracesInStrings(template, token, STYLE_TEXT);
    }
  }
  for (const region of regionsOf(template)) {
    if (region.kind === 'directive') yield* bracesInStrings(template, region, STRING);
  }
}

/** @param {string} template @param {Span} span @param {RegExp} strings @returns {Generator<Edit>} */
function* bracesInStrings(template, span, strings) {
  for (const { 0: string, index } of template.slice(span.start, span.end).matchAll(strings)) {
    const start = span.start + index;
    yield* replacing(template, { start, end: start + string.length }, /\{(?=\{)/g, ' ');
  }
}

/**
 * Misspells each word, and spaces out each `{name}`, that the validator takes for foreign syntax and we do not.
 * @param {string} template @param {string[]} names @returns {Generator<Edit>}
 */
function* innocentWordRepairs(template, names) {
  const heads = [...template.matchAll(FOREIGN_HEAD)];
  const braces = [...template.matchAll(SINGLE_BRACES)];
  if (heads.length + braces.length === 0) return;
  const foreign = new Set(foreignSyntax(template, names).map(({ start }) => start));
  for (const { 0: head, index } of heads) {
    // The finding for `{{#if` starts at the `#`.
    const isForeign = foreign.has(index) || (head[0] === '{' && foreign.has(index + 1));
    if (isForeign || placeAt(template, index) === 'tag') continue;
    const last = index + head.length - 1;
    yield { start: last, end: last + 1, text: '_' };
  }
  for (const { index } of braces) {
    // The use of `${name}` starts at the `$`, and that of `title={name}` at the attribute.
    const attribute = regionAt(template, index)?.attribute;
    const isForeign =
      foreign.has(index) ||
      (template[index - 1] === '$' && foreign.has(index - 1)) ||
      (attribute && foreign.has(attribute.start));
    if (!isForeign) yield { start: index + 1, end: index + 1, text: ' ' };
  }
}

/**
 * @param {string} template @param {Span} span @param {RegExp} pattern @param {string} text
 * @returns {Generator<Edit>}
 */
function* replacing(template, span, pattern, text) {
  for (const { 0: found, index } of template.slice(span.start, span.end).matchAll(pattern)) {
    yield { start: span.start + index, end: span.start + index + found.length, text };
  }
}
