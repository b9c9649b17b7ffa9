// What can be read of an element, and whether a user can reach it. This runs in the observer's world.
import { HAS_INK, SET_APART } from '../tree/snapshot.js';
import { isSeen, isShown } from './sight.js';
import { childrenOf, elementAt, holds, lineage, own } from './tree.js';

export { isSeen, own };

/** What takes the focus for an element: itself, or the button or link whose label it is part of. @param {Element} element */
export const focusTarget = (element) => (own(element).tabIndex < 0 && own(element).closest('button, a[href], summary')) || element;

/** @param {Element} element */
export function isInert(element) {
  // A modal dialog escapes the inertness of what holds it.
  const nearest = lineage(element).find((holder) => own(holder).matches('[inert], dialog:modal'));
  const isBlocked = nearest ? own(nearest).hasAttribute('inert') : Boolean(document.querySelector('dialog:modal'));
  return isBlocked || getComputedStyle(element).getPropertyValue('interactivity') === 'inert';
}

/**
 * An element's text, as it is and with a space around what is set apart.
 * @param {Node} node
 * @param {(text: Text) => boolean} [counts] Without it, all text does.
 * @returns {[string, string]}
 */
export function textsOf(node, counts) {
  if (node instanceof Text) return !counts || counts(node) ? [node.data, node.data] : ['', ''];
  if (!(node instanceof Element) || ['script', 'style'].includes(own(node).localName) || (counts && node instanceof HTMLHeadElement)) return ['', ''];
  let [plain, spaced] = ['', ''];
  for (const child of childrenOf(node)) {
    const texts = textsOf(child, counts);
    plain += texts[0];
    spaced += texts[1];
  }
  return [plain, counts && SET_APART.has(own(node).localName) && isShown(node) ? ` ${spaced} ` : spaced];
}

/** White space has no area where a line breaks at it, yet it parts words. @param {Text} text */
const isRead = (text) => (HAS_INK.test(text.data) ? isSeen(text) : isShown(text));

/** @param {Element} element */
function visibilityOf(element) {
  const [plain, spaced] = textsOf(element, isRead);
  const empty = !plain.trim() && isShown(element) && !textsOf(element, isShown)[0].trim();
  return { visible: isSeen(element), empty, visible_text: plain, spaced_text: spaced };
}

/** @param {Element} element */
export function describe(element, withVisibility = true) {
  const attributes = Array.from(own(element).attributes, (/** @type {Attr} */ { name, value }) => [name.toLowerCase(), value]);
  return {
    tag: own(element).localName.toLowerCase(),
    attributes: Object.fromEntries(attributes),
    text: textsOf(element)[0],
    ...(own(element).matches(':is(button, input, select, textarea):disabled:not([disabled])') && { in_disabled_fieldset: true }),
    ...(withVisibility && visibilityOf(element)),
  };
}

/** @param {any} element @returns {boolean | string | string[] | null} */
export function valueOf(element) {
  if (element instanceof HTMLInputElement && ['checkbox', 'radio'].includes(element.type)) return element.checked;
  if (element instanceof HTMLSelectElement && element.multiple) return Array.from(element.selectedOptions, ({ value }) => value);
  return own(element).value === undefined || element instanceof HTMLLIElement ? null : String(element.value);
}

/** Where in a box to try, as fractions of its size: the middle first. */
const SPOTS = [0.5, 0.1, 0.9].flatMap((down) => [0.5, 0.1, 0.9].map((across) => [across, down]));

/**
 * Lets clicks through an element's children, so that a click goes to the element itself however they are laid out.
 * An animation changes nothing that the template's selectors or our snapshots could see.
 * @param {Element} element
 * @returns {() => void} Undoes it.
 */
export function exposeToClicks(element) {
  const keyframes = { pointerEvents: ['none', 'none'] };
  const effects = Array.from(own(element).children, (child) => own(child).animate(keyframes, { duration: Infinity }));
  // A running one would pass for the template's, and be waited for.
  effects.forEach((effect) => effect.pause());
  return () => effects.forEach((effect) => effect.cancel());
}

/**
 * A point at which the mouse hits the element, scrolling if need be.
 * @param {Element} element
 * @returns {{point?: {x: number, y: number}, covered: boolean}} With neither, it has no area of its own to hit.
 */
export function aimAt(element) {
  let covered = false;
  for (const block of ['nearest', 'center']) {
    own(element).scrollIntoView({ block, inline: block, behavior: 'instant' });
    for (const { left, top, right, bottom } of own(element).getClientRects()) {
      const [x, y] = [Math.max(left, 0), Math.max(top, 0)];
      const [width, height] = [Math.min(right, innerWidth) - x, Math.min(bottom, innerHeight) - y];
      if (width <= 1 || height <= 1) continue;
      for (const [across, down] of SPOTS) {
        const point = { x: x + width * across, y: y + height * down };
        const hit = elementAt(point);
        if (hit === element) return { point, covered: false };
        // Only its children, or what holds it, is ever hit in a table's row or past a clip.
        covered ||= Boolean(hit && !holds(element, hit) && !holds(hit, element));
      }
    }
  }
  return { covered: covered || getComputedStyle(element).pointerEvents === 'none' };
}
