// The workbench's part of the observer's world: what is on the page, where it is, and what has changed.
import { isInert, isSeen, own, valueOf } from '../browser/elements.js';
import { elementAt, elementsIn, holds } from '../browser/tree.js';
import { words } from '../words.js';
import { factsOf, opposite } from './facts.js';
import { ancestorsOf, locatorsFor, placeOf, sturdyRole } from './locating.js';
import { forget, matchesOf, seenMatches } from './matching.js';
import { refit } from './refitting.js';

/** @import { Fact, Step } from './facts.js' */

/** More than fit in the picture. The rest are reached by scrolling. */
const MOST_ELEMENTS = 400;
const MARGIN = 24;
const LEAST_SIZE = [380, 200];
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

/** The elements that a person sees, each with its locators. A control counts as one, and what is behind a modal dialog as none. */
function seenElements() {
  const all = elementsIn(document.body).filter((element) => !own(element).matches('script, style, template, br, svg *, button *, select *') && !isInert(element));
  const seen = all.filter((element) => isSeen(element) || [.../** @type {any} */ (element).labels ?? []].some((label) => isSeen(label)));
  const isInView = (/** @type {Element} */ element) => own(element).getBoundingClientRect().bottom >= 0;
  const start = Math.max(0, Math.min(seen.findIndex((element) => !own(element).children.length && isInView(element)), seen.length - MOST_ELEMENTS));
  const kept = seen.slice(start, start + MOST_ELEMENTS);
  return { left: seen.length - kept.length, elements: new Map(kept.map((element) => [element, locatorsFor(element)])) };
}

/** @param {any} element @param {unknown[]} locators @param {Element[]} order */
function spotOf(element, locators, order) {
  const use = useOf(element);
  return {
    locators,
    use,
    holder: order.indexOf(ancestorsOf(element).find(sturdyRole) ?? document.body),
    box: boxOf(element),
    // A styled box is used through its label.
    labels: use && element.labels ? [...element.labels].map(boxOf).filter(Boolean) : [],
    ...(use && use !== 'click' && { value: valueOf(element) ?? own(element).textContent, type: element.type }),
    ...(use === 'select' && { options: [...element.options].filter(({ disabled }) => !disabled).map(({ label, value }) => ({ label, value })) }),
    ...(element.type === 'range' && { min: element.min, max: element.max, step: element.step }),
  };
}

/** The part of the viewport that the texts and controls take up. A smaller picture is quicker, and shown larger. @param {Element[]} elements */
function sizeOf(elements) {
  const boxes = elements.flatMap((element) => {
    if (own(element).matches('input, select, textarea, button, img, svg, canvas, dialog')) return [own(element).getBoundingClientRect()];
    return [...own(element).childNodes].filter((node) => node instanceof Text && node.data.trim()).map((text) => {
      const range = document.createRange();
      range.selectNode(text);
      return range.getBoundingClientRect();
    });
  });
  const reach = (/** @type {number[]} */ edges, /** @type {number} */ least) => Math.ceil(Math.max(least, ...edges.map((edge) => edge + MARGIN)));
  return [Math.min(innerWidth, reach(boxes.map(({ right }) => right), LEAST_SIZE[0])), Math.min(innerHeight, reach(boxes.map(({ bottom }) => bottom), LEAST_SIZE[1]))];
}

/** A style or an attribute is news only if the same element had another. @param {Step} step */
const topicOf = ({ type, selector, name }) => JSON.stringify(type === 'selector_attribute' ? [selector] : [selector, type, name]);

/**
 * The facts that are news beside `earlier`, and the opposite of each earlier one that does not hold now.
 * @param {Fact[]} facts
 * @param {{step: Step, minor?: boolean}[]} earlier
 * @returns {Fact[]}
 */
function news(facts, earlier) {
  const had = new Set(earlier.map(({ step }) => JSON.stringify(step)));
  const topics = new Set(earlier.flatMap(({ step }) => (step.type === 'selector_visible' ? [] : [topicOf(step), JSON.stringify([step.selector])])));
  const ceased = earlier.flatMap(({ step, minor }) => {
    const now = opposite(step);
    return now && !had.has(JSON.stringify(now)) && !(minor && now.type === 'selector_visible') ? [{ step: now, about: matchesOf(now.selector) }] : [];
  });
  // Beside a role, `text` means "contains", so a longer one says it too.
  const isImplied = (/** @type {Step} */ { type, selector }) =>
    type === 'selector_visible' && selector.role && selector.text && earlier.some(({ step }) => step.type === type && step.value !== false && step.selector.role === selector.role && step.selector.text?.includes(selector.text));
  const isNews = (/** @type {Fact} */ { step, minor }) => !had.has(JSON.stringify(step)) && !isImplied(step) && (!minor || topics.has(topicOf(step)));
  return [...facts.filter(isNews), ...ceased];
}

/** What was said of each element before the action, however it was found. @type {WeakMap<Element, Set<string>>} */
const saidBefore = new WeakMap();
let modalsBefore = 0;

/** A fact without its way of finding the element, which a dialog or a new twin may change. @param {Step} step */
const gistOf = ({ selector, ...rest }) => JSON.stringify([rest, rest.type === 'selector_visible' && (selector.name ?? selector.label ?? selector.text)]);

/** @param {Fact} fact */
const wasSaid = ({ step, about }) => about.length === 1 && Boolean(saidBefore.get(about[0])?.has(gistOf(step)));

/** Whether it says that something is gone, when a new modal dialog only keeps roles from finding it. @param {Step} step */
const isBehindDialog = ({ selector, value, values, count }) => (value === false || count === 0 || values) && selector?.role && !matchesOf(selector).length && document.querySelectorAll(':modal').length > modalsBefore;

/** What a person would read comes first. @param {Step} step */
const rankOf = ({ type, selector }) => (type === 'selector_text' && selector.role ? -2 : ['handler_called', 'selector_focused', 'selector_style', 'signal_equals'].indexOf(type));

/** Each fact once, with the elements by their index. @param {Fact[]} facts @param {Fact[]} changed @param {Fact[]} differing @param {Element[]} order */
function listed(facts, changed, differing, order) {
  const once = new Map();
  for (const { step, minor, brittle, about } of [...facts, ...changed, ...differing]) {
    const key = JSON.stringify(step);
    const indices = about.map((element) => order.indexOf(element)).filter((index) => index >= 0);
    once.set(key, { step, minor, brittle, about: [...new Set([...(once.get(key)?.about ?? []), ...indices])] });
  }
  for (const { step } of changed) once.get(JSON.stringify(step)).changed = true;
  for (const { step } of differing) once.get(JSON.stringify(step)).differs = true;
  return [...once.values()].sort((left, right) => rankOf(left.step) - rankOf(right.step));
}

/** @type {Record<string, (message: any) => unknown>} */
const MESSAGES = {
  Scroll({ top }) {
    const was = scrollY;
    scrollTo({ top, behavior: 'instant' });
    return was;
  },
  Facts() {
    const facts = factsOf(seenElements().elements);
    modalsBefore = document.querySelectorAll(':modal').length;
    for (const { step, about } of facts.filter((fact) => fact.about.length === 1)) saidBefore.set(about[0], (saidBefore.get(about[0]) ?? new Set()).add(gistOf(step)));
    return facts.map(({ step, minor }) => ({ step, minor }));
  },
  Survey({ before, against, readings, written }) {
    const { elements, left } = seenElements();
    const order = [...elements.keys()];
    const facts = [...factsOf(elements), ...readings];
    // What the steps look for at other times, and is not there now.
    const absent = written.flatMap((/** @type {Step | null} */ step) => (step && opposite(step)) ?? []).map((/** @type {Step} */ step) => ({ step, about: [] }));
    return {
      spots: [...elements].map(([element, locators]) => spotOf(element, locators, order)),
      facts: listed([...absent, ...facts], news(facts, before ?? []).filter((fact) => !wasSaid(fact) && !isBehindDialog(fact.step)), against ? news(facts, against) : [], order),
      left,
      size: sizeOf(order),
      scroll: [scrollY, Math.max(0, document.documentElement.scrollHeight - innerHeight)],
    };
  },
  Place: ({ selector }) => seenMatches(selector).filter((match) => document.body.contains(match) && match !== document.body).map(placeOf)[0] ?? null,
  Refit: ({ step, renamed, place }) => refit(matchesOf(step.selector).length ? step : { ...step, selector: renamed }, place),
};

/** @param {{kind: string}} message */
export function answer(message) {
  forget();
  return MESSAGES[message.kind](message);
}
