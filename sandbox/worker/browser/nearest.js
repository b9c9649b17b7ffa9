// Says what came nearest to a locator that matches nothing. This runs in the observer's world.
import { getElementAccessibleName } from 'ivya/utils';
import { obstacle } from '../scripted-actions.js';
import { isInert } from './elements.js';
import { find, isExposed, labelsOf, nameOf, roleOf, scopeOf, textOf, tidy } from './locators.js';
import { isShown } from './sight.js';
import { childrenOf, own } from './tree.js';

/** @import { Locator, Selector } from '../protocol.js' */
/** @typedef {{phrase: string, score: number}} Candidate */

const LISTED = 3;
const MAX_ELEMENTS = 5000;
/** How alike two texts must be for an element of another kind to be worth naming. */
const ALIKE = 0.5;

/** @param {string} text */
const quote = (text) => `"${text.length > 60 ? `${text.slice(0, 60)}...` : text}"`;
/** @param {Element} element */
const tagOf = (element) => obstacle('', own(element)).detail;

/** The share of their pairs of letters that two texts have in common. @param {string} first @param {string} second */
function likeness(first, second) {
  const [a, b] = [first, second].map((text) => new Set(Array.from(text.slice(0, 200).toLowerCase(), (letter, at) => letter + text.charAt(at + 1).toLowerCase())));
  return (2 * [...a].filter((pair) => b.has(pair)).length) / (a.size + b.size || 1);
}

/** An element's text, if some of it stands directly in the element. @param {Element} element */
const directText = (element) => (childrenOf(element).some((child) => child instanceof Text && child.data.trim()) ? textOf(element) : '');

/** @param {Element} element @param {Locator} locator @returns {Candidate | undefined} */
function byRole(element, { role, name, text }) {
  const actual = roleOf(element);
  const named = nameOf(element) || (actual ? tidy(getElementAccessibleName(element, true)) : '');
  const words = actual === role && text !== undefined ? textOf(element) : named || directText(element);
  const score = likeness(words, name ?? text ?? '') + (actual === role ? ALIKE : 0);
  if (score < ALIKE) return undefined;
  const state = isExposed(element) ? '' : isShown(element) && isInert(element) ? ' (inert)' : ' (hidden)';
  const called = !words ? ' with no name' : words === named ? ` ${quote(words)}` : ` with the text ${quote(words)}`;
  return { phrase: (actual ? `the ${actual}` : tagOf(element)) + called + state, score };
}

/** @param {Element} element @param {string} label @returns {Candidate | undefined} */
function byLabel(element, label) {
  const [words] = labelsOf(element);
  if (words) return { phrase: `the field labelled ${quote(words)}`, score: likeness(words, label) };
  if (!own(element).matches('input:not([type=hidden]), select, textarea')) return undefined;
  const hint = own(element).getAttribute('placeholder') ?? '';
  return { phrase: `${tagOf(element)} with ${hint ? `the placeholder ${quote(hint)} and ` : ''}no label`, score: likeness(hint, label) };
}

/** @param {Element} element @param {Locator} locator @returns {Candidate | undefined} */
function candidate(element, locator) {
  if (locator.role !== undefined) return byRole(element, locator);
  if (locator.label !== undefined) return byLabel(element, locator.label);
  const words = directText(element);
  return words ? { phrase: `the text ${quote(words)}`, score: likeness(words, locator.text ?? '') } : undefined;
}

/** A phrase, or an empty text if nothing is near. @param {Selector} selector @param {ParentNode} root @returns {string} */
export function nearest(selector, root) {
  if (typeof selector === 'string') return '';
  if (selector.within && !find(selector.within, root).length) {
    const outer = nearest(selector.within, root);
    return `no match for \`within\`${outer && `, but ${outer}`}`;
  }
  const count = selector.nth === undefined ? 0 : find({ ...selector, nth: undefined }, root).filter(isShown).length;
  if (count) return `${count === 1 ? '1 match' : `${count} matches`} without \`nth\`, which counts from 0`;
  const candidates = scopeOf(selector, root).slice(0, MAX_ELEMENTS).flatMap((element) => candidate(element, selector) ?? []);
  return [...new Set(candidates.sort((a, b) => b.score - a.score).map(({ phrase }) => phrase))].slice(0, LISTED).join(', ');
}
