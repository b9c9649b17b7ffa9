// A DOM tree as plain data: the only form in which one leaves or enters a case's realm.

/** @typedef {{tag: string, namespace: string, attributes: [string, string][], children: Snapshot[], checked?: boolean}} ElementSnapshot */
/** @typedef {string | {comment: string} | ElementSnapshot} Snapshot */

export const HTML = 'http://www.w3.org/1999/xhtml';

/** @param {{tag: string, namespace: string}} element */
export const isTemplate = ({ tag, namespace }) => tag === 'template' && namespace === HTML;

/** A handler can put things in happy-dom's tree that no browser allows there, such as a doctype. @param {unknown} value */
const asText = (value) => (typeof value === 'string' ? value : '');

/** What `:checked` asks, which a click changes and the attributes do not show. @param {any} element */
function checkedness(element) {
  if (element.localName === 'option') return element.selected;
  return element.localName === 'input' && ['checkbox', 'radio'].includes(element.type) ? element.checked : undefined;
}

/**
 * @param {any} parent A live node.
 * @param {unknown[]} elements Gains each element outside template content, in document order.
 * @returns {Snapshot[]}
 */
export function takeSnapshot(parent, elements) {
  return Array.from(parent.childNodes, (/** @type {any} */ node) => {
    if (node.nodeType === 3) return asText(node.data);
    if (node.nodeType !== 1) return { comment: asText(node.data) };
    elements.push(node);
    const name = { tag: node.localName, namespace: node.namespaceURI };
    return {
      ...name,
      attributes: node.getAttributeNames().map((/** @type {string} */ key) => [key, asText(node.getAttribute(key))]),
      children: isTemplate(name) ? takeSnapshot(node.content ?? node, []) : takeSnapshot(node, elements),
      checked: checkedness(node),
    };
  });
}
