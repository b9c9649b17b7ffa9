// A DOM tree as plain data: the only form in which one leaves or enters a case's realm.
import { words } from '../words.js';

/** @typedef {{tag: string, namespace: string, attributes: [string, string][], children: Snapshot[], checked?: boolean}} ElementSnapshot */
/** @typedef {string | {comment: string} | ElementSnapshot} Snapshot */

export const HTML = 'http://www.w3.org/1999/xhtml';

/** A user sees the text of these apart from the text beside them, whether or not white space lies between. */
export const SET_APART = words(`address article aside blockquote br button caption dd details dialog div dl dt fieldset figcaption
  figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option p pre section summary table td th tr ul`);

/** A text with any of these takes up room wherever it is drawn. */
export const HAS_INK = /[\p{L}\p{N}\p{P}\p{S}]/u;

/** @param {{tag: string, namespace: string}} element */
export const isTemplate = ({ tag, namespace }) => tag === 'template' && namespace === HTML;

/**
 * @param {any} parent A live node.
 * @param {unknown[]} elements Gains each element outside template content, in document order.
 * @param {(node: any) => any} own Gives a node's own members, where a form's fields could hide them.
 * @returns {Snapshot[]}
 */
export function takeSnapshot(parent, elements, own = (node) => node) {
  return Array.from(parent.childNodes, (child) => {
    const node = own(child);
    if (node.nodeType === 3) return node.data;
    if (node.nodeType !== 1) return { comment: node.data ?? '' };
    elements.push(node);
    const name = { tag: node.localName, namespace: node.namespaceURI };
    return {
      ...name,
      attributes: node.getAttributeNames().map((/** @type {string} */ key) => [key, node.getAttribute(key)]),
      children: isTemplate(name) ? takeSnapshot(node.content, [], own) : takeSnapshot(node, elements, own),
      // A click changes this, and the attributes do not show it.
      checked: name.tag === 'input' && node.type === 'checkbox' ? node.checked : undefined,
    };
  });
}
