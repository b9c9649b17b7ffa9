// Builds happy-dom's nodes from a tree that parse5 made. happy-dom's own parser breaks correct templates.
import * as Internal from 'happy-dom/lib/PropertySymbol.js';
import { window } from './window.js';

/** @typedef {import('../tree/snapshot.js').Snapshot} Snapshot */

/** The rest are plain boxes, so that no script runs, no image loads and no link is followed. */
const WITH_BEHAVIOUR = new Set(['button', 'form', 'input', 'li', 'option', 'output', 'select', 'template', 'textarea']);

/**
 * @param {any} parent
 * @param {Snapshot[]} nodes
 */
export function mount(parent, nodes) {
  const { document } = window;
  for (const node of nodes) {
    if (typeof node === 'string') parent.appendChild(document.createTextNode(node));
    else if ('comment' in node) parent.appendChild(document.createComment(node.comment));
    else {
      const element = document.createElementNS(node.namespace, WITH_BEHAVIOUR.has(node.tag) ? node.tag : 'span');
      element[Internal.localName] = node.tag;
      element[Internal.tagName] = node.tag.toUpperCase();
      for (const [name, value] of node.attributes) {
        // A parser accepts names, such as `@click`, that setAttribute refuses.
        const attribute = document.createAttribute(name);
        attribute[Internal.name] = attribute[Internal.localName] = name;
        attribute[Internal.value] = value;
        element.setAttributeNode(attribute);
      }
      mount(element, node.children);
      parent.appendChild(element);
    }
  }
}
