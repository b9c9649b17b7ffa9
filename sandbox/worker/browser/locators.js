// Finds elements as a person would: by role, label or text. This runs in the observer's world.
import { getAriaLabelledByElements, getAriaRole, getElementAccessibleName } from 'ivya/utils';
import { isInert, textsOf } from './elements.js';
import { isShown } from './sight.js';
import { childrenOf, elementsIn, lineage, own } from './tree.js';

/** @import { Locator, Selector } from '../protocol.js' */

const WITHOUT_TEXT = ['head', 'noscript', 'script', 'style'];

/** @param {string} text */
export const tidy = (text) => text.normalize().replace(/[\u200b\u00ad]/g, '').replace(/\s+/g, ' ').trim();
/** Without the colons and asterisks at its end, unless that is all of it. @param {string} text */
const unmarked = (text) => tidy(text).replace(/(?<=[^\s:：*])[\s:：*]+$/, '');
/** @param {string} wanted @param {string[]} texts */
const isAmong = (wanted, texts) => texts.some((text) => unmarked(text).toLowerCase() === unmarked(wanted).toLowerCase());
/** @param {Element} element */
const isAriaHidden = (element) => own(element).ariaHidden?.toLowerCase() === 'true';

/** What a header cell heads: its `scope`, or else its row if data stands beside it, or else its column. @param {Element} cell */
function headerRole(cell) {
  const scope = cell.getAttribute('scope')?.toLowerCase() ?? '';
  if (/^(?:row|col)/.test(scope)) return scope.startsWith('row') ? 'rowheader' : 'columnheader';
  const neighbours = [cell.previousElementSibling, cell.nextElementSibling].filter((other) => other !== null);
  const holdsData = (/** @type {Element} */ other) => other.localName === 'td' && Boolean(other.textContent?.trim() || other.firstElementChild);
  return neighbours.some(holdsData) ? 'rowheader' : 'columnheader';
}

/** @param {Element} element @returns {string | null} */
export function roleOf(element) {
  const role = getAriaRole(element);
  if (own(element).hasAttribute('role')) return role;
  // The library lacks these two rules of HTML's mapping to ARIA.
  if (own(element).localName === 'th' && role?.endsWith('cell')) return headerRole(element);
  return own(element).localName === 'search' ? 'search' : role;
}

/** A label's own words, without marks, messages, hidden parts and what its field holds. @param {Node} label @returns {string} */
function wordsOf(label) {
  const isLeftOut = (/** @type {Element} */ part) =>
    isAriaHidden(part) || [...WITHOUT_TEXT, 'select', 'textarea'].includes(own(part).localName) ||
    ['alert', 'status'].includes(roleOf(part) ?? '') || getComputedStyle(part).display === 'none';
  return childrenOf(label).map((part) => (part instanceof Text ? part.data : part instanceof Element && !isLeftOut(part) ? wordsOf(part) : '')).join('');
}

/** @param {Element} element @returns {string[]} */
export function labelsOf(element) {
  const named = own(element).hasAttribute('aria-labelledby') ? getAriaLabelledByElements(element) : null;
  const direct = own(element).ariaLabel?.trim();
  /** @type {string[]} */
  const texts = named?.length ? named.map(wordsOf) : direct ? [direct] : Array.from(own(element).labels ?? [], wordsOf);
  // Several parts make one label too.
  return [...texts, ...(texts.length > 1 ? [texts.join(' ')] : [])].map(unmarked).filter(Boolean);
}

/** The library's, with three rules that it lacks. @param {Element} element */
function accessibleName(element) {
  if (element instanceof HTMLOptionElement && !element.ariaLabel && element.getAttribute('label')) return unmarked(element.label);
  let name = getElementAccessibleName(element, false) || (element instanceof HTMLInputElement && element.type === 'number' ? element.placeholder : '');
  // In `content: "↑" / "up"`, only the second text is read out.
  for (const part of name.includes('" / "') ? [element, ...elementsIn(element)] : []) {
    for (const side of ['::before', '::after']) {
      const [, both, spoken] = /^"(.*" \/ "(.*))"$/.exec(getComputedStyle(part, side).content) ?? [];
      if (both) name = name.replace(both.trim(), () => spoken);
    }
  }
  return unmarked(name);
}

/** @param {Element} element @returns {string} */
export const nameOf = (element) => labelsOf(element).at(-1) ?? accessibleName(element);

/** The text by which `{text}` finds an element. @param {Element} element */
export function textOf(element) {
  if (element instanceof HTMLInputElement) return ['button', 'reset', 'submit'].includes(element.type) ? tidy(element.value) : '';
  return lineage(element).some((holder) => WITHOUT_TEXT.includes(own(holder).localName)) ? '' : tidy(textsOf(element)[0]);
}

/** Whether a role finds it. A hidden option is as seen as its select, but is not offered. @param {Element} element */
export const isExposed = (element) =>
  isShown(element) && !isInert(element) && !lineage(element).some((holder) => isAriaHidden(holder) || getComputedStyle(holder).display === 'none');

/** @param {Element} element @param {Locator} locator */
export function matches(element, { role, name, label, text }) {
  if (label !== undefined) return isAmong(label, labelsOf(element));
  if (role === undefined) {
    const reads = (/** @type {Node} */ node) => node instanceof Element && textOf(node) === tidy(text ?? '');
    return reads(element) && !childrenOf(element).some(reads);
  }
  if (roleOf(element) !== role || !isExposed(element)) return false;
  const shownTexts = () => (element instanceof HTMLInputElement ? [textOf(element)] : textsOf(element, isShown));
  if (text !== undefined && !shownTexts().some((all) => tidy(all).includes(tidy(text)))) return false;
  return name === undefined || isAmong(name, [accessibleName(element), ...labelsOf(element).slice(-1)]);
}

/** The elements among which a locator looks. A text may stand directly in what it is `within`. @param {Locator} locator @param {ParentNode} root */
export function scopeOf({ within, role, label }, root) {
  if (!within) return elementsIn(root);
  const holders = new Set(find(within, root));
  return elementsIn(root).filter((element) => lineage(element).slice((role ?? label) ? 1 : 0).some((holder) => holders.has(holder)));
}

/** @param {Selector} selector @param {ParentNode} root @returns {Element[]} */
export function find(selector, root = document.body) {
  if (typeof selector === 'string') return [...root.querySelectorAll(selector)];
  const found = scopeOf(selector, root).filter((element) => matches(element, selector));
  // A person counts only what is shown.
  return selector.nth === undefined ? found : found.filter(isShown).slice(selector.nth, selector.nth + 1);
}
