// Says what each stretch of a template is: prose, an expression, a script and so on.
import { BLANK, SCRIPT_TEXT, STRING, blank } from './code.js';
import { attributeOf, rememberLast, scan } from './scan.js';

/** @import {Attribute, Span, Tag} from './scan.js' */
/**
 * `sample` is text shown as code, `value` an ordinary attribute's text, `directive` the value of an `@name` or
 * `:name`, `interpolation` what stands between `{{` and `}}`, and `data` a script that is not JavaScript.
 * @typedef {'text' | 'sample' | 'value' | 'directive' | 'interpolation' | 'script' | 'data' | 'style' | 'comment'} Kind
 */
/** @typedef {Kind | 'string' | 'tag'} Place `string` is a string or comment in code, and `tag` all that is left. */
/** @typedef {Span & {kind: Kind, attribute: Attribute | null, code?: string}} Region */

const SAMPLE_TAGS = new Set(['code', 'pre', 'kbd', 'samp', 'tt']);
const JAVASCRIPT_TYPE = /^$|module|script|babel|jsx/i;

/** A template's regions in order. They do not overlap. */
export const regionsOf = rememberLast((template) => {
  /** @type {Region[]} */
  const regions = [];

  /** @param {Kind} kind @param {number} start @param {number} end @param {Attribute | null} attribute */
  function add(kind, start, end, attribute = null) {
    if (end > start) regions.push({ kind, start, end, attribute });
  }

  /** @type {typeof add} */
  function addInterpolated(kind, start, end, attribute = null) {
    const text = template.slice(start, end);
    let offset = 0;
    for (let open, close; (open = text.indexOf('{{', offset)) >= 0 && (close = text.indexOf('}}', open + 2)) >= 0;) {
      add(kind, start + offset, start + open, attribute);
      add('interpolation', start + open + 2, start + close, attribute);
      offset = close + 2;
    }
    add(kind, start + offset, end, attribute);
  }

  /** @param {Attribute} attribute */
  function addValue(attribute) {
    const { name, value, valueStart } = attribute;
    if (!value) return;
    const end = valueStart + value.length;
    if (name[0] === '@' || name[0] === ':') add('directive', valueStart, end, attribute);
    else addInterpolated('value', valueStart, end, attribute);
  }

  /** @param {Tag} holder @param {number} start @param {number} end */
  function addRawText(holder, start, end) {
    if (holder.name === 'style') return add('style', start, end);
    if (holder.name !== 'script') return addInterpolated(holder.name === 'title' ? 'text' : 'sample', start, end);
    const type = attributeOf(holder, 'type')?.value ?? '';
    // This is the only script that the server interpolates.
    if (type === 'application/json') return addInterpolated('data', start, end);
    return add(JAVASCRIPT_TYPE.test(type) ? 'script' : 'data', start, end);
  }

  let openSamples = 0;
  for (const token of scan(template)) {
    if (token.kind === 'comment') {
      add(token.closed ? 'comment' : 'sample', token.start, token.end);
    } else if (token.kind === 'text') {
      if (token.rawIn) addRawText(token.rawIn, token.start, token.end);
      else addInterpolated(openSamples ? 'sample' : 'text', token.start, token.end);
    } else if (token.kind === 'open') {
      token.attributes.forEach(addValue);
      if (SAMPLE_TAGS.has(token.name) && !token.selfClosing) openSamples += 1;
    } else if (SAMPLE_TAGS.has(token.name) && openSamples) {
      openSamples -= 1;
    }
  }
  return regions;
});

/**
 * The index of the last item that starts at or before an offset, or -1.
 * @param {{start: number}[]} items In order. @param {number} offset
 */
export function lastStartingBy(items, offset) {
  let low = 0;
  for (let high = items.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (items[middle].start <= offset) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @param {string} template @param {number} offset @returns {Region | null} */
export function regionAt(template, offset) {
  const regions = regionsOf(template);
  const region = regions[lastStartingBy(regions, offset)];
  return region && offset < region.end ? region : null;
}

/** @param {Region} region */
export const isExpression = ({ kind }) => kind === 'interpolation' || kind === 'directive';

/**
 * The source of an expression or a script, with its strings and comments blanked.
 * @param {string} template @param {Region} region
 */
export function codeOf(template, region) {
  return (region.code ??= blank(template.slice(region.start, region.end), isExpression(region) ? STRING : SCRIPT_TEXT));
}

/** @param {string} template @param {number} offset @returns {Place} */
export function placeAt(template, offset) {
  const region = regionAt(template, offset);
  if (!region) return 'tag';
  const isCode = isExpression(region) || region.kind === 'script';
  return isCode && codeOf(template, region)[offset - region.start] === BLANK ? 'string' : region.kind;
}
