// Writes a snapshot as innerHTML does.
import { escapeAttribute, escapeText } from 'entities/escape';
import { HTML, isTemplate } from './snapshot.js';

const VOID = new Set('area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr'.split(' '));
const RAW_TEXT = new Set('iframe noembed noframes noscript plaintext script style xmp'.split(' '));

/**
 * @param {import('./snapshot.js').Snapshot[]} nodes
 * @param {boolean} hidden Whether to write comments and the content of templates.
 * @returns {string}
 */
export function serialize(nodes, hidden, raw = false) {
  let markup = '';
  for (const node of nodes) {
    if (typeof node === 'string') markup += raw ? node : escapeText(node);
    else if ('comment' in node) markup += hidden ? `<!--${node.comment}-->` : '';
    else {
      const { tag, attributes, children } = node;
      const inHtml = node.namespace === HTML;
      markup += `<${tag}${attributes.map(([name, value]) => ` ${name}="${escapeAttribute(value)}"`).join('')}>`;
      if (inHtml && VOID.has(tag)) continue;
      if (hidden || !isTemplate(node)) markup += serialize(children, hidden, inHtml && RAW_TEXT.has(tag));
      markup += `</${tag}>`;
    }
  }
  return markup;
}
