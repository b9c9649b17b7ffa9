// CSS selectors over a snapshot. happy-dom's own go stale, and they run where the template does.
import { compile, is, selectAll } from 'css-select';
import { Document, Element, Text } from 'domhandler';
import { isTemplate } from './snapshot.js';

/** @typedef {import('./snapshot.js').Snapshot} Snapshot */
/** @typedef {import('domhandler').AnyNode} AnyNode */

/** @type {WeakMap<object, boolean | undefined>} */
const liveCheckedness = new WeakMap();

// css-select reads these two from attributes alone. It lets only a selector replace its own, not a function.
const OPTIONS = {
  pseudos: {
    checked: ':checked-now',
    'checked-now': (/** @type {any} */ element) => liveCheckedness.get(element) ?? is(element, ':checked'),
    disabled: `:is(:is(button, input, select, textarea, optgroup, option, fieldset)[disabled], optgroup[disabled] > option,
      fieldset[disabled] :is(button, input, select, textarea, fieldset):not(fieldset[disabled] > legend *))`,
  },
};

/** Throws if the selector cannot be read. @param {string} selector */
export function checkSelector(selector) {
  // css-select reads `div >` as `div > *`, which no browser does.
  if (/^\s*$|^\s*[>+~]|[^\\][>+~]\s*(,|$)/.test(selector.replace(/\[[^\]]*\]/g, '[]'))) throw new Error('it is incomplete');
  compile(selector);
}

/** @param {AnyNode} node @returns {string} */
function visibleText(node) {
  if (node instanceof Text) return node.data;
  return node instanceof Element && node.name !== 'script' && node.name !== 'style'
    ? node.children.map(visibleText).join('')
    : '';
}

/** The part of a snapshot that a user would see, ready to be searched. */
export class SelectablePage {
  #root = new Document([]);
  /** Each element's place in document order, by which its realm knows it. @type {Map<Element, number>} */
  #places = new Map();

  /** @param {Snapshot[]} nodes */
  constructor(nodes) {
    this.#append(this.#root, nodes);
  }

  /** @param {Document | Element} parent @param {Snapshot[]} nodes */
  #append(parent, nodes) {
    for (const node of nodes) {
      let child;
      if (typeof node === 'string') child = new Text(node);
      else if ('comment' in node) continue;
      else {
        // css-select lower-cases the names in a selector, so SVG's `viewBox` and `clipPath` are found in lower case.
        const attributes = node.attributes.map(([name, value]) => [name.toLowerCase(), value]);
        child = new Element(node.tag.toLowerCase(), Object.fromEntries(attributes));
        liveCheckedness.set(child, node.checked);
        this.#places.set(child, this.#places.size);
        if (!isTemplate(node)) this.#append(child, node.children);
      }
      child.parent = parent;
      child.prev = parent.lastChild;
      if (child.prev) child.prev.next = child;
      parent.children.push(child);
    }
  }

  /** @param {string} selector @returns {Element[]} */
  #matches(selector) {
    return selectAll(compile(selector, OPTIONS), /** @type {AnyNode} */ (this.#root));
  }

  /** @param {string} selector */
  describe(selector) {
    return this.#matches(selector).map((match) => ({ tag: match.name, attributes: match.attribs, text: visibleText(match) }));
  }

  /** The place of the first match, if there is one. @param {string} selector */
  placeOf(selector) {
    return this.#places.get(this.#matches(selector)[0]);
  }
}
