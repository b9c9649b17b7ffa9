// Everything that could be asserted about the page as it is, each as a step that would hold.
import { describe, own, valueOf } from '../browser/elements.js';
import { focusedElement } from '../browser/tree.js';
import { words } from '../words.js';
import { ancestorsOf, broadLocators, FRAME_ROLES, ITEM_ROLES, seenText, sturdyRole } from './locating.js';
import { matchesOf, seenMatches } from './matching.js';

/** @import { Selector } from './matching.js' */
/** @typedef {{type: string} & Record<string, any>} Step */
/**
 * @typedef {object} Fact
 * @property {Step} step
 * @property {Element[]} about
 * @property {boolean} [brittle] It dictates how an item's texts and controls are arranged.
 * @property {boolean} [minor] Worth listing only when it changes on an element that was there before.
 */

/** They say something, and are best found without their words. */
const MESSAGE_ROLES = words('status alert timer log tabpanel heading tooltip');
const SERIES_ROLES = words('listitem row article treeitem option tab menuitem columnheader');
const STATES = words(`disabled readonly aria-expanded aria-pressed aria-selected aria-checked aria-invalid aria-current
  aria-disabled aria-sort aria-busy aria-valuenow`);
const BOOLEANS = words('disabled readonly open required hidden inert multiple autofocus');
/** Another fact says it better, or it is the answer's own wiring. */
const UNTOLD = /^(?:[@:]|on|(?:class|style|id|for|role|value|checked|selected|aria-labelledby|aria-describedby|aria-controls)$)/;
const STYLES = ['color', 'background-color', 'font-weight', 'text-decoration-line', 'opacity'];

/** @param {Element} element */
const hasOwnText = (element) => [...own(element).childNodes].some((node) => node instanceof Text && node.data.trim());

/** How a person would say that this is there, or undefined if it is only a wrapper. @param {Element} element */
function presence(element) {
  const role = sturdyRole(element);
  const locators = broadLocators(element);
  if (FRAME_ROLES.has(role)) return locators[0];
  const named = locators.find((locator) => locator.name || locator.label || (locator.role && locator.text));
  if (named && role !== 'cell') return named;
  return hasOwnText(element) && !MESSAGE_ROLES.has(role) ? locators.find((locator) => locator.text) : undefined;
}

/** @param {Element} element @param {Selector[]} locators @returns {Generator<Fact>} */
function* factsAbout(element, locators) {
  const [about, selector, css] = [[element], locators[0], String(locators.at(-1))];
  const there = presence(element);
  const holders = ancestorsOf(element).filter((holder) => own(holder).localName !== 'label');
  // What an item or a sentence holds comes and goes with it.
  const isPart = holders.some((holder) => ITEM_ROLES.has(sturdyRole(holder)) || hasOwnText(holder) || MESSAGE_ROLES.has(sturdyRole(holder)));
  const isLabel = own(element).closest('label, legend') && !own(element).matches('input, select, textarea');
  if (there) yield { step: { type: 'selector_visible', selector: there }, about, minor: Boolean(isPart || isLabel) };
  const item = holders.find((holder) => ITEM_ROLES.has(sturdyRole(holder)));
  if (item && there && !there.role && !there.label) {
    const [within] = broadLocators(item);
    // Only in a table does every right answer give this text an element of its own.
    const brittle = within?.role !== 'row';
    if (within?.text && within.text !== there.text) yield { step: { type: 'selector_visible', selector: { ...there, within } }, about, brittle };
  }
  // For a prompt that names the tag, the id or the class.
  if (hasOwnText(element) && !sturdyRole(element) && !isLabel && !css.includes(':nth')) {
    yield { step: { type: 'selector_text', selector: css, value: seenText(element) }, about, minor: Boolean(there) };
  }

  const value = own(element).matches('input, select, textarea, progress, meter') ? valueOf(element) : null;
  if (value !== null && !own(element).matches('[type=submit], [type=button], [type=reset]')) yield { step: { type: 'selector_value', selector, value }, about, minor: !value };
  if (element === focusedElement()) yield { step: { type: 'selector_focused', selector }, about };

  const { attributes } = describe(element, false);
  for (const [name, text] of Object.entries(attributes)) {
    if (!UNTOLD.test(name)) yield { step: { type: 'selector_attribute', selector, name, value: BOOLEANS.has(name) || text }, about, minor: !STATES.has(name) };
  }
  if (own(element).matches('button, input, select, textarea') && !('disabled' in attributes)) {
    yield { step: { type: 'selector_attribute', selector, name: 'disabled', value: null }, about, minor: true };
  }
  if ((hasOwnText(element) && !own(element).matches('button')) || 'style' in attributes || 'class' in attributes) {
    const style = getComputedStyle(element);
    for (const name of new Set([...STYLES, ...(own(element).style ?? [])])) {
      yield { step: { type: 'selector_style', selector, name, value: style.getPropertyValue(name) }, about, minor: true };
    }
  }
}

/** @param {Selector} selector @returns {Fact} */
function textsFact(selector) {
  const about = seenMatches(selector);
  const brittle = about.some((one) => own(one).querySelector('button, select, a[href]'));
  return { step: { type: 'selector_texts', selector, values: about.map(seenText) }, about, brittle };
}

/** The texts and the number of the elements that share a role: in each named holder, or else in the page. @param {Element[]} elements @returns {Generator<Fact>} */
function* factsByRole(elements) {
  const told = new Set();
  for (const element of elements) {
    const role = sturdyRole(element);
    if (!MESSAGE_ROLES.has(role) && !SERIES_ROLES.has(role)) continue;
    const holder = ancestorsOf(element).map((one) => broadLocators(one)[0]).find((locator) => locator?.name && !ITEM_ROLES.has(locator.role ?? ''));
    const isApart = holder && matchesOf({ role, within: holder }).length < matchesOf({ role }).length;
    const selector = isApart ? { role, within: holder } : { role };
    const about = seenMatches(selector);
    const count = { type: 'selector_count', selector, count: matchesOf(selector).length };
    if (MESSAGE_ROLES.has(role)) {
      const [value, [named]] = [seenText(element), broadLocators(element)];
      const isLabelled = named?.name && named.name !== value;
      if (value) yield { step: { type: 'selector_text', selector: isLabelled ? named : selector, value }, about: [element] };
      // An empty alert or status is not counted, so its number is best left to its text.
      if (about.every(seenText)) yield { step: count, about, minor: true };
    } else if (!told.has(about)) {
      told.add(about);
      yield textsFact(selector);
      yield { step: count, about };
    }
  }
}

/** Which elements have each class. That holds whatever other classes an answer gives. @param {Element[]} elements @returns {Fact[]} */
function factsByClass(elements) {
  const names = new Set(elements.flatMap((element) => [...own(element).classList]));
  return [...names].map((name) => textsFact(`.${CSS.escape(name)}`));
}

/** @param {Map<Element, Selector[]>} elements Each with its locators. @returns {Fact[]} */
export function factsOf(elements) {
  const single = [...elements].flatMap(([element, locators]) => [...factsAbout(element, locators)]);
  return [...factsByRole([...elements.keys()]), ...single, ...factsByClass([...elements.keys()])];
}

/** What says that a fact has ceased to hold, if no fact of the present page would. @param {Step} step @returns {Step | undefined} */
export function opposite(step) {
  const { type, selector, name } = step;
  if (!selector) return undefined;
  if (type === 'selector_visible') return step.value === false || seenMatches(selector).length ? undefined : { type, selector, value: false };
  if (type === 'selector_attribute') {
    const matches = matchesOf(selector);
    return step.value !== null && matches.length && !matches.some((match) => own(match).hasAttribute(name)) ? { ...step, value: null } : undefined;
  }
  if (type === 'selector_texts') return seenMatches(selector).length ? undefined : { type, selector, values: [] };
  return type === 'selector_text' && selector.role && !seenMatches(selector).some(seenText) ? { type: 'selector_count', selector, count: 0 } : undefined;
}
