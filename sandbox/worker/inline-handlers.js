// No script of a template's runs. The exception is a handler that only cancels its event, as in `onsubmit="return false"`.
import { parseInDiv } from './tree/parse.js';

const ONLY_CANCELS = /^\s*(?:(?:return\s+false|event\.(?:preventDefault|stopPropagation)\(\))\s*(?:;\s*|$))+$/;

/** @param {[string, string]} attribute */
export const isHarmlessHandler = ([name, value]) => name.startsWith('on') && ONLY_CANCELS.test(value);

/** @param {import('./protocol.js').Snapshot[]} nodes @returns {[string, string][]} */
const attributesIn = (nodes) => nodes.flatMap((node) => (typeof node === 'object' && 'tag' in node ? [...node.attributes, ...attributesIn(node.children)] : []));

/** The code of each. @param {string} template */
export function harmlessHandlers(template) {
  if (!/\bon[a-z]+\s*=/i.test(template)) return [];
  return [...new Set(attributesIn(parseInDiv(template)).filter(isHarmlessHandler).map(([, code]) => code))];
}
