// What a user can see and reach of an element. This runs in the observer's world.
import { SET_APART } from '../tree/snapshot.js';

/**
 * A form's fields hide its members, in every world. This gives the members.
 * @param {any} node
 * @returns {any}
 */
export function own(node) {
  if (!(node instanceof HTMLFormElement)) return node;
  return new Proxy({}, {
    get(_, name) {
      const member = Reflect.get(HTMLFormElement.prototype, name, node);
      return typeof member === 'function' ? member.bind(node) : member;
    },
  });
}

/** Whether `parent` keeps this child from being drawn. @param {Element} parent @param {Node} child */
function folds(parent, child) {
  if (parent instanceof HTMLDetailsElement && !parent.open) return child !== parent.querySelector(':scope > summary');
  return getComputedStyle(parent).contentVisibility === 'hidden' || own(parent).localName === 'noscript';
}

/**
 * Hidden means by `hidden`, `display`, `visibility`, or a closed dialog or details. Size plays no part.
 * @param {Element | Text} node
 * @returns {boolean}
 */
export function isVisible(node) {
  const element = node instanceof Text ? node.parentElement : node;
  if (!element || !own(node).isConnected) return false;
  // The title shows in the tab.
  if (element instanceof HTMLTitleElement && element.parentElement === document.head) return true;
  const select = own(element).closest('option, optgroup')?.closest('select');
  if (select) return isVisible(select);
  if (getComputedStyle(element).visibility !== 'visible') return false;
  for (let next = node; next; next = own(next).parentElement) {
    const parent = own(next).parentElement;
    if (next instanceof Element && !(next instanceof HTMLTitleElement) && getComputedStyle(next).display === 'none') return false;
    if (parent && folds(parent, next)) return false;
  }
  return true;
}

/** What takes the focus for an element: itself, or the button or link whose label it is part of. @param {Element} element */
export const focusTarget = (element) => (own(element).tabIndex < 0 && own(element).closest('button, a[href], summary')) || element;

/** @param {Element} element */
export function isInert(element) {
  const modals = [...document.querySelectorAll('dialog:modal')];
  const modal = own(element).closest('dialog:modal');
  const inert = own(element).closest('[inert]');
  // A modal dialog escapes the inertness of what holds it.
  if (inert && !(modal && inert !== modal && own(inert).contains(modal))) return true;
  return (modals.length > 0 && !modal) || getComputedStyle(element).getPropertyValue('interactivity') === 'inert';
}

/** @param {Node} node @param {boolean} onlyVisible @param {string} space Goes around what is set apart. @returns {string} */
function textOf(node, onlyVisible, space = '') {
  if (node instanceof Text) return !onlyVisible || isVisible(node) ? node.data : '';
  if (!(node instanceof Element) || ['script', 'style'].includes(own(node).localName)) return '';
  if (onlyVisible && node instanceof HTMLHeadElement) return '';
  const text = Array.from(own(node).childNodes, (child) => textOf(child, onlyVisible, space)).join('');
  return space && SET_APART.has(own(node).localName) && isVisible(node) ? space + text + space : text;
}

/** @param {Element} element */
export function describe(element, withVisibility = true) {
  const attributes = Array.from(own(element).attributes, (/** @type {Attr} */ { name, value }) => [name.toLowerCase(), value]);
  return {
    tag: own(element).localName.toLowerCase(),
    attributes: Object.fromEntries(attributes),
    text: textOf(element, false),
    ...(withVisibility && { visible: isVisible(element), visible_text: textOf(element, true), spaced_text: textOf(element, true, ' ') }),
  };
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
        const hit = document.elementFromPoint(point.x, point.y);
        if (hit === element) return { point, covered: false };
        // Only its children, or what holds it, is ever hit in a table's row or past a clip.
        covered ||= Boolean(hit && !own(element).contains(hit) && !own(hit).contains(element));
      }
    }
  }
  return { covered: covered || getComputedStyle(element).pointerEvents === 'none' };
}
