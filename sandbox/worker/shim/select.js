// CSS selectors over a snapshot. happy-dom's own go stale, and they run where the template does.
import { compile, is, selectAll } from 'css-select';
import { Document, Element, Text } from 'domhandler';
import { NeedsBrowser } from '../limits.js';
import { readSelector } from '../tree/selectors.js';
import { HAS_INK, HTML, isTemplate, SET_APART } from '../tree/snapshot.js';
import { words } from '../words.js';

/** @typedef {import('../tree/snapshot.js').Snapshot} Snapshot */
/** @typedef {import('domhandler').AnyNode} AnyNode */

/** Each has an area with no text in it. */
const ALWAYS_SEEN = words('button fieldset input li option select td textarea th title');
/** Each has an area only for what is in it. White space takes up room only in the second kind. */
const PLAIN_BLOCKS = words('address article aside blockquote dd div dl dt figcaption figure footer form h1 h2 h3 h4 h5 h6 header main menu nav ol p section ul');
const PLAIN_INLINES = words('a abbr b cite code del em i ins kbd label mark output s small span strong time u');

/** @type {WeakMap<object, boolean | undefined>} */
const liveCheckedness = new WeakMap();

// css-select reads `:checked` from attributes alone. It lets only a selector replace its own, not a function.
const OPTIONS = {
  pseudos: {
    checked: ':checked-now',
    'checked-now': (/** @type {any} */ element) => liveCheckedness.get(element) ?? is(element, ':checked'),
  },
};

/** @param {string} tag @param {Snapshot[]} children @returns {Snapshot} */
const wrapper = (tag, children) => ({ tag, namespace: HTML, attributes: [], children });

/** Within the shim's list, nothing else hides an element. @param {Element} element @returns {boolean} */
function isVisible({ name, attribs, parent }) {
  const holder = parent instanceof Element ? parent : undefined;
  // The title shows in the tab, and an option in its select.
  if (name === 'title') return holder?.name === 'head' || !holder || isVisible(holder);
  if (name === 'option' && holder?.name === 'select') return isVisible(holder);
  const isUndrawn = ['head', 'link', 'meta', 'script', 'template'].includes(name) || (name === 'input' && attribs.type?.toLowerCase() === 'hidden');
  return !isUndrawn && !('hidden' in attribs) && (!holder || isVisible(holder));
}

/** @param {AnyNode} node @param {boolean} onlyVisible @param {string} space Goes around what is set apart. @returns {string} */
function textOf(node, onlyVisible, space = '') {
  if (node instanceof Text) return node.data;
  if (!(node instanceof Element) || ['script', 'style'].includes(node.name) || (onlyVisible && !isVisible(node))) return '';
  const text = node.children.map((child) => textOf(child, onlyVisible, space)).join('');
  return SET_APART.has(node.name) ? space + text + space : text;
}

/**
 * Whether a visible element has an area, or undefined if only a browser can tell.
 * @param {Element} element
 * @returns {boolean | undefined}
 */
function hasArea(element) {
  const { name, attribs, children } = element;
  const text = textOf(element, true);
  if (HAS_INK.test(text)) return true;
  if ('style' in attribs) return undefined;
  if (ALWAYS_SEEN.has(name)) return true;
  const inner = children.filter((child) => child instanceof Element).filter(isVisible).map(hasArea);
  if (inner.includes(true)) return true;
  const isPlain = PLAIN_BLOCKS.has(name) ? !/[^\t\n\r ]/.test(text) : PLAIN_INLINES.has(name) && !text && !inner.length;
  return isPlain && !inner.includes(undefined) ? false : undefined;
}

/** @param {Element} element */
function visibilityOf(element) {
  const visible = isVisible(element) && hasArea(element);
  if (visible === undefined) throw new NeedsBrowser(`whether <${element.name}> can be seen with no text in it`);
  const text = textOf(element, true);
  return { visible, empty: isVisible(element) && !text.trim(), visible_text: text, spaced_text: textOf(element, true, ' ') };
}

/** Whether it is a control that only a fieldset disables. One in the fieldset's first legend stays enabled. @param {Element} element */
function isInDisabledFieldset(element) {
  if (!['button', 'input', 'select', 'textarea'].includes(element.name) || 'disabled' in element.attribs) return false;
  for (let part = element; part.parent instanceof Element; part = part.parent) {
    const { name, attribs, children } = part.parent;
    if (name === 'fieldset' && 'disabled' in attribs && part !== children.find((child) => child instanceof Element && child.name === 'legend')) return true;
  }
  return false;
}

/** A snapshot in a document's body, ready to be searched. */
export class SelectableTree {
  /** @type {AnyNode} */
  #root;
  /** The elements in document order, by which their realm knows them. @type {Element[]} */
  #elements = [];
  /** Whether an attribute has a space, such as `&nbsp;`, at which css-select parts words and Chromium does not. */
  hasOtherSpaces = false;

  /** @param {Snapshot[]} nodes */
  constructor(nodes) {
    const isWhole = nodes.some((node) => typeof node === 'object' && 'tag' in node && node.tag === 'html');
    const document = new Document([]);
    this.#append(document, isWhole ? nodes : [wrapper('html', [wrapper('head', []), wrapper('body', nodes)])]);
    this.#root = isWhole ? document : this.#elements.splice(0, 3)[2];
  }

  /** @param {Document | Element} parent @param {Snapshot[]} nodes */
  #append(parent, nodes) {
    for (const node of nodes) {
      let child;
      if (typeof node === 'string') child = new Text(node);
      else if ('comment' in node) continue;
      else {
        // css-select lower-cases the names in a selector, so SVG's `viewBox` is found in lower case.
        const attributes = node.attributes.map(([name, value]) => [name.toLowerCase(), value]);
        child = new Element(node.tag.toLowerCase(), Object.fromEntries(attributes));
        this.hasOtherSpaces ||= attributes.some(([, value]) => /[^\S\t\n\f\r ]/.test(value));
        liveCheckedness.set(child, node.checked);
        this.#elements.push(child);
        if (!isTemplate(node)) this.#append(child, node.children);
      }
      child.parent = parent;
      child.prev = parent.lastChild;
      if (child.prev) child.prev.next = child;
      parent.children.push(child);
    }
  }

  /** @param {string} selector @returns {Element[]} */
  matches(selector) {
    return selectAll(compile(readSelector(selector).css, OPTIONS), this.#root);
  }

  /** @param {string} selector @param {boolean} withVisibility */
  describe(selector, withVisibility) {
    return this.matches(selector).map((match) => ({
      tag: match.name,
      attributes: match.attribs,
      text: textOf(match, false),
      ...(isInDisabledFieldset(match) && { in_disabled_fieldset: true }),
      ...(withVisibility && visibilityOf(match)),
    }));
  }

  /** The place among all the elements of the first visible match, or else of the first. @param {string} selector */
  target(selector) {
    const matches = this.matches(selector);
    const visible = matches.find(isVisible);
    return { place: this.#elements.indexOf(visible ?? matches[0]), hidden: !visible, hasRivals: matches.length > 1 };
  }
}
