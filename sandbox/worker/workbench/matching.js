// Finds what `find` would, for the hundreds of locators that one look at a page tries. An index narrows the candidates,
// since searching the whole page for each would take seconds.
import { isSeen, textsOf } from '../browser/elements.js';
import { find, labelsOf, matches, nameOf, roleOf, textOf, tidy } from '../browser/locators.js';
import { isShown } from '../browser/sight.js';
import { elementsIn } from '../browser/tree.js';
import { readSelector } from '../tree/selectors.js';

/** @typedef {{role?: string, name?: string, label?: string, text?: string, within?: Selector, nth?: number}} Locator */
/** @typedef {string | Locator} Selector */

/** @type {Map<unknown, unknown>[]} */
const memories = [];

/** Call it when the page may have changed. */
export const forget = () => memories.forEach((memory) => memory.clear());

/** @template A, R @param {(argument: A) => R} work @returns {(argument: A) => R} */
export function remembered(work) {
  const memory = new Map();
  memories.push(memory);
  return (argument) => {
    const key = argument instanceof Node || argument instanceof Function ? argument : JSON.stringify(argument);
    if (!memory.has(key)) memory.set(key, work(argument));
    return memory.get(key);
  };
}

const indexBy = remembered((/** @type {(element: Element) => unknown} */ keyOf) => {
  /** @type {Map<unknown, Element[]>} */
  const index = new Map();
  for (const element of elementsIn(document.body)) {
    const key = keyOf(element);
    if (!index.get(key)?.push(element)) index.set(key, [element]);
  }
  return index;
});

/** @param {Element} element */
const isLabelled = (element) => labelsOf(element).length > 0;
const shownTexts = remembered((/** @type {Element} */ element) => textsOf(element, isShown).map(tidy));
/** @param {string} text */
const lettersOf = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
/** Null if it may answer to two names. */
const nameKeyOf = remembered((/** @type {Element} */ element) => (isLabelled(element) ? null : lettersOf(nameOf(element))));

/** Every match, and perhaps more. @param {Locator} locator */
function candidatesFor({ role, name, label, text }) {
  if (label !== undefined) return indexBy(isLabelled).get(true) ?? [];
  if (role === undefined) return indexBy(textOf).get(tidy(text ?? '')) ?? [];
  const [letters, part] = [lettersOf(name ?? ''), tidy(text ?? '')];
  return (indexBy(roleOf).get(role) ?? [])
    .filter((element) => name === undefined || (nameKeyOf(element) ?? letters) === letters)
    .filter((element) => text === undefined || shownTexts(element).some((whole) => whole.includes(part)));
}

const matchSet = remembered((/** @type {Selector} */ selector) => new Set(matchesOf(selector)));

/** @type {(selector: Selector) => Element[]} */
export const matchesOf = remembered((selector) => {
  // A case may be written with `[data-id=1]`, which no browser reads.
  if (typeof selector === 'string') return find(CSS.supports(`selector(${selector})`) ? selector : readSelector(selector).css);
  const { within, nth, ...broad } = selector;
  if (nth !== undefined) return shownMatches({ ...broad, within }).slice(nth, nth + 1);
  if (within === undefined) return candidatesFor(broad).filter((element) => matches(element, broad));
  const all = matchSet(broad);
  const inside = (/** @type {Element} */ holder) => ((broad.role ?? broad.label) ? elementsIn(holder) : [holder, ...elementsIn(holder)]);
  return [...new Set(matchesOf(within).flatMap(inside))].filter((element) => all.has(element));
});

/** @type {(selector: Selector) => Element[]} */
export const shownMatches = remembered((selector) => matchesOf(selector).filter(isShown));
export const seenMatches = remembered((/** @type {Selector} */ selector) => matchesOf(selector).filter(isSeen));
