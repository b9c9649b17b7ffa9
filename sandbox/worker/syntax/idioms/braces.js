// Finds `{name}` and `${name}` used to print a value. Prose has braces too, so this weighs what is around them.
import { regionAt, regionsOf } from '../regions.js';
import { DOLLAR_BRACES, SINGLE_BRACES } from './origins.js';

/** @import {Region} from '../regions.js' */
/** @import {Use} from './origins.js' */

// A brace, a name, and then the end or something that only an expression goes on with.
const OPENING = /(?<![{\\])\{\s*[!(]*([A-Za-z_$][\w$]*)/;
const CONTINUATION = /\s*\}|\??\.[A-Za-z_$]|[([]|\s*(?:&&|\|\||\?\?|[=!]==?|[*+])|\s+[-/%<>?]=?\s/;
const BRACED = new RegExp(`${OPENING.source}(?=(${CONTINUATION.source})([^{}]*\\}|))`, 'g');
const PATH_REST = /^(?:\s*\}|(?:\??\.[\w$]+|\(\)|\[\d+\])+\s*\})/;
const LOGIC = /^[\w$.()[\]]* (?:&& |\|\| |[=!]== |\? (?:\(|[^?]* : ))/;
// These hold regular expressions and scripts.
const CODE_ATTRIBUTE = /^(?:pattern$|on)/i;

/** @param {string} template @param {Set<string>} names @returns {Generator<Use>} */
export function* foreignBraces(template, names) {
  /** @type {Set<string> | undefined} */
  let interpolated;
  for (const found of template.matchAll(BRACED)) {
    const region = regionAt(template, found.index);
    if (!region || !mayPrint(region)) continue;
    interpolated ??= interpolatedNames(template);
    const [head, name, next, rest] = found;
    const tail = next.endsWith('}') ? next : next + rest;
    const isDollar = template[found.index - 1] === '$';
    const start = found.index - (isDollar ? 1 : 0);
    const fillsRegion = fills(template, region, start, found.index + head.length + tail.length);
    const isBareName = next.endsWith('}');

    let prints;
    if (names.has(name)) {
      // Who writes both `{{ name }}` and `{name}` means the second literally.
      const isLiteral =
        interpolated.has(name) && (region.kind === 'sample' || (isBareName && !isDollar && !fillsRegion));
      prints = !isLiteral && (fillsRegion || (region.kind !== 'sample' && !region.attribute?.name.startsWith('data-')));
    } else if (region.kind === 'text' && LOGIC.test(tail)) {
      prints = true;
    } else if (region.kind === 'sample' || interpolated.size > 0) {
      prints = false;
    } else if (isDollar) {
      prints = /[a-z]/.test(name);
    } else {
      prints = region.kind === 'text' && (fillsRegion || !isBareName) && head === `{${name}` && PATH_REST.test(tail);
    }
    if (!prints) continue;
    yield isDollar ? { origin: DOLLAR_BRACES, idiom: '${…}', start } : { origin: SINGLE_BRACES, idiom: '{…}', start };
  }
}

/** @param {Region} region */
function mayPrint({ kind, attribute }) {
  return kind === 'text' || kind === 'sample' || (kind === 'value' && !CODE_ATTRIBUTE.test(attribute?.name ?? ''));
}

/** The names that the template prints in BaseNative's way. @param {string} template */
function interpolatedNames(template) {
  const interpolations = regionsOf(template).filter(({ kind }) => kind === 'interpolation');
  return new Set(
    interpolations.flatMap(({ start, end }) => template.slice(start, end).match(/(?<![\w$.])[\w$]+/g) ?? []),
  );
}

/**
 * Whether a region has nothing but white space around a span.
 * @param {string} template @param {Region} region @param {number} start @param {number} end
 */
function fills(template, region, start, end) {
  let before = start;
  let after = end;
  while (before > region.start && template[before - 1] <= ' ') before -= 1;
  if (before > region.start) return false;
  while (after < region.end && template[after] <= ' ') after += 1;
  return after >= region.end;
}
