// Chooses the locators for an element: those first that other right answers are most likely to satisfy too.
import { describe, own } from '../browser/elements.js';
import { labelsOf, nameOf, roleOf, textOf, tidy } from '../browser/locators.js';
import { lineage } from '../browser/tree.js';
import { words } from '../words.js';
import { matchesOf, remembered, shownMatches } from './matching.js';

/** @import { Locator, Selector } from './matching.js' */

/** Another right answer would have used another tag. */
const INCIDENTAL_ROLES = words(`generic none presentation paragraph strong emphasis code time mark deletion insertion
  subscript superscript rowgroup document term definition caption blockquote`);
/** Which of these a field has depends on its `type`, which a prompt seldom dictates. */
const ROLES_OF_A_TYPE = words('textbox searchbox spinbutton');
/** Seldom more than one, and a prompt seldom says what names it. */
export const FRAME_ROLES = words('dialog alertdialog table menu form progressbar');
/** Known by a word that they hold, since their whole text has their buttons' too. */
export const ITEM_ROLES = words('listitem row article treeitem');
const LONGEST_TEXT = 200;

/** The text as `selector_text` reads it. @param {Element} element */
export const seenText = (element) => (describe(element).spaced_text ?? '').replace(/\s+/g, ' ').trim();

export const sturdyRole = remembered((/** @type {Element} */ element) => {
  const role = roleOf(element);
  return role && !INCIDENTAL_ROLES.has(role) ? role : '';
});

/** @param {Element} element @returns {Element[]} Innermost first. */
export const ancestorsOf = (element) => lineage(element).slice(1, -2);

/** The text that tells an item from the others: words before numbers, and nothing from a button. @param {Element} item @param {string} role */
function keyOf(item, role) {
  const walker = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) {
    if (!own(walker.currentNode.parentElement).closest('button, select, script, style')) texts.push(tidy(walker.currentNode.nodeValue ?? ''));
  }
  const usable = texts.filter((text) => text && text.length <= LONGEST_TEXT);
  const ranked = [...usable.filter((text) => /\p{L}/u.test(text)), ...usable];
  return ranked.find((text) => matchesOf({ role, text }).length === 1) ?? ranked[0];
}

/** The locators that match the element, and perhaps others too. @type {(element: Element) => Locator[]} */
export const broadLocators = remembered((element) => {
  const role = sturdyRole(element);
  const name = role && nameOf(element);
  const key = ITEM_ROLES.has(role) && keyOf(element, role);
  const [label] = labelsOf(element);
  const text = textOf(element);
  const byRole = key ? { role, text: key } : name && name.length <= LONGEST_TEXT && { role, name };
  const byLabel = label && { label };
  const named = ROLES_OF_A_TYPE.has(role) ? [byLabel, byRole] : [byRole, byLabel];
  const candidates = [
    ...(FRAME_ROLES.has(role) && matchesOf({ role }).length === 1 ? [{ role }, ...named] : [...named, role && { role }]),
    text && text.length <= LONGEST_TEXT && { text },
  ];
  return candidates.flatMap((one) => (one && matchesOf(one).includes(element) ? [one] : []));
});

/** The locator, narrowed to the element by what holds it. @param {Locator} locator @param {Element} element */
function narrowed(locator, element) {
  if (matchesOf(locator).length === 1) return locator;
  const holders = ancestorsOf(element).filter(sturdyRole);
  // An item says which one is meant, where a cell only says where it stands.
  const items = holders.filter((holder) => ITEM_ROLES.has(sturdyRole(holder)));
  for (const holder of new Set([...items, ...holders])) {
    const [within] = broadLocators(holder);
    const matches = within ? matchesOf({ ...locator, within }) : [];
    if (matches.length === 1 && matches[0] === element) return { ...locator, within };
  }
  return undefined;
}

/** Where the element stands in the document, as CSS. @param {Element} element */
export function placeOf(element) {
  const path = [element, ...ancestorsOf(element)].reverse().map((one) => {
    const { localName, parentNode } = own(one);
    const alike = [...own(parentNode).children].filter((other) => own(other).localName === localName);
    return `${CSS.escape(localName)}:nth-of-type(${alike.indexOf(one) + 1})`;
  });
  return path.join(' > ');
}

/** @param {Element} element */
function cssFor(element) {
  const { localName, classList } = own(element);
  const [tag, id] = [CSS.escape(localName), own(element).getAttribute('id')];
  const simple = [tag, ...(id ? [`#${CSS.escape(id)}`] : []), ...Array.from(classList, (name) => `.${CSS.escape(name)}`)];
  return simple.find((css) => matchesOf(css).length === 1 && matchesOf(css)[0] === element) ?? placeOf(element);
}

/** Selectors that find this element, the sturdiest first. @param {Element} element @returns {Selector[]} */
export function locatorsFor(element) {
  const broad = broadLocators(element);
  const exact = broad.flatMap((locator) => narrowed(locator, element) ?? []);
  const counted = broad.filter((locator) => matchesOf(locator).length > 1 && shownMatches(locator).includes(element)).slice(0, 1);
  return [...exact, ...counted.map((locator) => ({ ...locator, nth: shownMatches(locator).indexOf(element) })), cssFor(element)];
}
