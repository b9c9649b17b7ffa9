// Finds elements as a person would: by role, label or text. This runs in the observer's world.
import { getAriaLabelledByElements, getAriaRole, getElementAccessibleName } from 'ivya/utils';
import { isInert, textsOf } from './elements.js';
import { isOnePixel, isShown } from './sight.js';
import { childrenOf, elementsIn, holds, lineage, own, parentOf } from './tree.js';

/** @import { Locator, Selector } from '../protocol.js' */

/** Symbols at either end that a space sets off, or that no keyboard has. */
const DECORATION = /^(?:[^\p{L}\p{N}]+ |[^\p{L}\p{N} -~]+)|(?<=[\p{L}\p{N}!-~])(?: [^\p{L}\p{N}]+|[^\p{L}\p{N}\p{M} -~][^\p{L}\p{N}]*)$/gu;
const WITHOUT_TEXT = ['head', 'noscript', 'script', 'style'];

/** @param {string} text */
export const tidy = (text) => text.normalize().replace(/[\u200b\u00ad]/g, '').replace(/\s+/g, ' ').trim();
/** Without the colons and asterisks at its end, unless that is all of it. @param {string} text */
const unmarked = (text) => tidy(text).replace(/(?<=[^\s:：*])[\s:：*]+$/, '');
/** @param {string} wanted @param {string[]} texts */
const isAmong = (wanted, texts) => texts.some((text) => unmarked(text).toLowerCase() === unmarked(wanted).toLowerCase());
/** @param {Element} element */
const isAriaHidden = (element) => own(element).ariaHidden?.toLowerCase() === 'true';

/** What a header cell with no `scope` heads: its row if data stands beside it, and otherwise its column. @param {Element} cell */
function headerRole(cell) {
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

/** @param {Element} element */
const accessibleName = (element) => unmarked(getElementAccessibleName(element, false));
/** @param {Element} element @returns {string} */
export const nameOf = (element) => labelsOf(element).at(-1) ?? accessibleName(element);

/** The text by which `{text}` finds an element. @param {Element} element */
export function textOf(element) {
  if (element instanceof HTMLInputElement) return ['button', 'submit'].includes(element.type) ? tidy(element.value) : '';
  return lineage(element).some((holder) => WITHOUT_TEXT.includes(own(holder).localName)) ? '' : tidy(textsOf(element)[0]);
}

/** Whether a role finds it. @param {Element} element */
export const isExposed = (element) => isShown(element) && !lineage(element).some(isAriaHidden) && !isInert(element);

/** Without the icons and arrows at either end. @param {string} text */
const undecorated = (text) => text.replace(DECORATION, '');

/**
 * What else a person would call an element: its names without decoration, and the words that they see where its name only adds to those.
 * @param {Element} element
 * @param {string[]} names
 */
function otherNames(element, names) {
  const isForEyes = (/** @type {Text} */ text) => isShown(text) && !isOnePixel(own(parentOf(text)).getBoundingClientRect());
  const seen = [textsOf(element, isForEyes)[1], ...Array.from(own(element).labels ?? [], wordsOf)].map((words) => undecorated(unmarked(words)));
  const isInName = (/** @type {string} */ words) => names.some((name) => name.toLowerCase().includes(words.toLowerCase()));
  return [...names.map(undecorated), ...seen.filter(isInName)].filter((words) => /\p{L}/u.test(words));
}

/** @param {Element} element @param {Locator} locator @param {boolean} loosely Whether to go by its other names. */
export function matches(element, { role, name, label, text }, loosely = false) {
  const isCalled = (/** @type {string} */ wanted, /** @type {string[]} */ names) =>
    names.length > 0 && isAmong(wanted, loosely ? otherNames(element, names) : names);
  if (label !== undefined) return isCalled(label, labelsOf(element));
  if (role === undefined) {
    const reads = (/** @type {Node} */ node) => node instanceof Element && textOf(node) === tidy(text ?? '');
    return reads(element) && !childrenOf(element).some(reads);
  }
  if (roleOf(element) !== role || !isExposed(element)) return false;
  if (text !== undefined && !textsOf(element, isShown).some((all) => tidy(all).includes(tidy(text)))) return false;
  return name === undefined || isCalled(name, [accessibleName(element), ...labelsOf(element).slice(-1)]);
}

/** The elements among which a locator looks. @param {Locator} locator @param {ParentNode} root */
export function scopeOf({ within }, root) {
  if (!within) return elementsIn(root);
  const holders = find(within, root);
  return elementsIn(root).filter((element) => holders.some((holder) => holds(holder, parentOf(element))));
}

/** @param {Selector} selector @param {ParentNode} root @returns {Element[]} */
export function find(selector, root = document.body) {
  if (typeof selector === 'string') return [...root.querySelectorAll(selector)];
  const scope = scopeOf(selector, root);
  let found = scope.filter((element) => matches(element, selector));
  if (!found.length && (selector.name ?? selector.label)) found = scope.filter((element) => matches(element, selector, true));
  // A person counts only what is shown.
  return selector.nth === undefined ? found : found.filter(isShown).slice(selector.nth, selector.nth + 1);
}
