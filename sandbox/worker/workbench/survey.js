// The workbench's part of the observer's world: what is on the page, where it is, and what has changed.
import { isSeen, own, valueOf } from '../browser/elements.js';
import { elementAt, elementsIn, holds } from '../browser/tree.js';
import { words } from '../words.js';
import { factsOf, opposite, seenMatches } from './facts.js';
import { forgetMatches, locatorsFor, matchesOf, placeOf, sturdyRole } from './locating.js';
import { refit } from './refitting.js';

/** @import { Fact, Step } from './facts.js' */

/** Each costs a few searches of the whole page. */
const MOST_ELEMENTS = 400;
const CLICKED_ROLES = words('button link tab menuitem menuitemcheckbox menuitemradio option treeitem switch checkbox radio');
const SET_AT_ONCE = words('date time datetime-local month week color range');
const BUTTONS = words('button submit reset image file');

/** The action that a click on it means. @param {any} element */
function useOf(element) {
  if (element instanceof HTMLSelectElement) return 'select';
  if (element instanceof HTMLInputElement) {
    if (element.type === 'checkbox' || element.type === 'radio') return element.type;
    return BUTTONS.has(element.type) ? 'click' : SET_AT_ONCE.has(element.type) ? 'set' : 'type';
  }
  if (element instanceof HTMLTextAreaElement || own(element).getAttribute('contenteditable') !== null) return 'type';
  return CLICKED_ROLES.has(sturdyRole(element)) || own(element).tabIndex >= 0 ? 'click' : null;
}

/** Its box in the viewport, or null if a mouse would not hit it there. @param {Element} element */
function boxOf(element) {
  const { left, top, right, bottom } = own(element).getBoundingClientRect();
  const [x, y] = [Math.max(left, 0), Math.max(top, 0)];
  const [width, height] = [Math.min(right, innerWidth) - x, Math.min(bottom, innerHeight) - y];
  const isHit = [0.5, 0.1, 0.9].some((part) => holds(element, elementAt({ x: x + width * part, y: y + height * part })));
  return width > 1 && height > 1 && isHit ? [x, y, width, height].map(Math.round) : null;
}

/** The elements that a person sees, each with its locators. A control counts as one. */
function seenElements() {
  const all = elementsIn(document.body).filter((element) => !own(element).matches('script, style, template, br, svg *, button *, select *'));
  const seen = all.filter((element) => isSeen(element) || [.../** @type {any} */ (element).labels ?? []].some((label) => isSeen(label)));
  const isInView = (/** @type {Element} */ element) => own(element).getBoundingClientRect().bottom >= 0;
  const start = Math.max(0, Math.min(seen.findIndex((element) => !own(element).children.length && isInView(element)), seen.length - MOST_ELEMENTS));
  const kept = seen.slice(start, start + MOST_ELEMENTS);
  return { left: seen.length - kept.length, elements: new Map(kept.map((element) => [element, locatorsFor(element)])) };
}

/** @param {any} element @param {unknown[]} locators */
function spotOf(element, locators) {
  const use = useOf(element);
  return {
    locators,
    use,
    box: boxOf(element),
    // A styled box is used through its label.
    labels: use && element.labels ? [...element.labels].map(boxOf).filter(Boolean) : [],
    ...(use && use !== 'click' && { value: valueOf(element) ?? own(element).textContent, type: element.type }),
    ...(use === 'select' && { options: [...element.options].filter(({ disabled }) => !disabled).map(({ label, value }) => ({ label, value })) }),
    ...(element.type === 'range' && { min: element.min, max: element.max, step: element.step }),
  };
}

/** How far the texts and controls reach, so that the page can show just that part of the picture. @param {Element[]} elements */
function extentOf(elements) {
  const boxes = elements.flatMap((element) => {
    if (own(element).matches('input, select, textarea, button, img, svg, canvas, dialog')) return [own(element).getBoundingClientRect()];
    return [...own(element).childNodes].filter((node) => node instanceof Text && node.data.trim()).map((text) => {
      const range = document.createRange();
      range.selectNode(text);
      return range.getBoundingClientRect();
    });
  });
  return [Math.max(0, ...boxes.map(({ right }) => right)), Math.max(0, ...boxes.map(({ bottom }) => bottom))].map(Math.ceil);
}

/**
 * Each fact once, marked if it is news beside `before`, and with the opposite of each that has ceased to hold.
 * @param {Fact[]} facts
 * @param {{step: Step, minor?: boolean}[] | null} before
 */
function compare(facts, before) {
  const had = new Set(before?.map(({ step }) => JSON.stringify(step)));
  // A style or an attribute is news only if the same element had another before.
  const topicOf = (/** @type {Step} */ { type, selector, name }) => JSON.stringify([selector, type === 'selector_attribute' ? '' : type, type === 'selector_style' && name]);
  const topics = new Set(before?.flatMap(({ step }) => [topicOf(step), topicOf({ type: 'selector_attribute', selector: step.selector })]));
  /** @type {Fact[]} */
  const ceased = (before ?? []).flatMap(({ step, minor }) => {
    const now = opposite(step);
    return now ? [{ step: now, about: matchesOf(now.selector), minor: minor && now.type === 'selector_visible' }] : [];
  });
  /** @type {Map<string, Fact & {changed: boolean}>} */
  const once = new Map();
  for (const fact of [...facts, ...ceased]) {
    const key = JSON.stringify(fact.step);
    const isOld = had.has(key) || (fact.minor && (fact.step.type === 'selector_visible' || !topics.has(topicOf(fact.step))));
    once.set(key, { ...fact, changed: !isOld, about: [...(once.get(key)?.about ?? []), ...fact.about] });
  }
  return [...once.values()];
}

/** @type {Record<string, (message: any) => unknown>} */
const MESSAGES = {
  Scroll({ top }) {
    const was = scrollY;
    scrollTo({ top, behavior: 'instant' });
    return was;
  },
  Facts: () => factsOf(seenElements().elements).map(({ step, minor }) => ({ step, minor })),
  Survey({ before, readings }) {
    const { elements, left } = seenElements();
    const order = [...elements.keys()];
    const facts = compare([...factsOf(elements), ...readings], before);
    return {
      spots: [...elements].map(([element, locators]) => spotOf(element, locators)),
      facts: facts.map((fact) => ({ ...fact, about: fact.about.map((element) => order.indexOf(element)).filter((index) => index >= 0) })),
      left,
      extent: extentOf(order),
      size: [innerWidth, innerHeight],
      scroll: [scrollY, Math.max(0, document.documentElement.scrollHeight - innerHeight)],
    };
  },
  Place: ({ selector }) => seenMatches(selector).filter((match) => document.body.contains(match) && match !== document.body).map(placeOf)[0] ?? null,
  Refit: ({ step, place }) => refit(step, place),
};

/** @param {{kind: string}} message */
export function answer(message) {
  forgetMatches();
  return MESSAGES[message.kind](message);
}
