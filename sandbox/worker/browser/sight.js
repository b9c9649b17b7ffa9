// What a user sees of a page. This runs in the observer's world.
import { HAS_INK } from '../tree/snapshot.js';
import { childrenOf, lineage, own, parentOf } from './tree.js';

/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */

const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };
/** Each makes an element hold even its fixed descendants, unless it is `none`. */
const HOLDS_FIXED = ['transform', 'translate', 'scale', 'rotate', 'perspective', 'filter', 'backdrop-filter'];

/** Whether `parent` keeps this child from being drawn. @param {Element} parent @param {Node} child */
function folds(parent, child) {
  if (parent instanceof HTMLDetailsElement && !parent.open) return child !== parent.querySelector(':scope > summary');
  return getComputedStyle(parent).contentVisibility === 'hidden' || own(parent).localName === 'noscript';
}

/** The select whose option a node is, or is in. @param {Element} element @returns {HTMLSelectElement | undefined} */
const selectOf = (element) => own(element).closest('option, optgroup')?.closest('select');

/**
 * Whether it is not hidden by `hidden`, `display`, `visibility`, or a closed dialog or details. Size plays no part.
 * @param {Element | Text} node
 * @returns {boolean}
 */
export function isShown(node) {
  const element = node instanceof Text ? parentOf(node) : node;
  if (!element || !own(node).isConnected) return false;
  // The title shows in the tab.
  if (element instanceof HTMLTitleElement && element.parentElement === document.head) return true;
  const select = selectOf(element);
  if (select) return isShown(select);
  if (node === element && own(element).checkVisibility({ visibilityProperty: true })) return true;
  if (getComputedStyle(element).visibility !== 'visible') return false;
  for (let next = /** @type {Node | null} */ (node); next; next = parentOf(next)) {
    const parent = parentOf(next);
    if (next instanceof Element && !(next instanceof HTMLTitleElement) && getComputedStyle(next).display === 'none') return false;
    if (parent && folds(parent, next)) return false;
  }
  return true;
}

/** @param {Box} box */
const hasArea = ({ left, top, right, bottom }) => right > left && bottom > top;
/** @param {Box} a @param {Box} b @returns {Box} */
const overlap = (a, b) => ({ left: Math.max(a.left, b.left), top: Math.max(a.top, b.top), right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom) });
/** Such a box is for screen readers. @param {DOMRect} box */
const isOnePixel = ({ width, height }) => width === 1 && height === 1;
/** @param {Element} element */
const isTopLayer = (element) => own(element).matches(':modal, :popover-open');

/** @param {CSSStyleDeclaration} style */
const containsPaint = ({ contain }) => /paint|content|strict/.test(contain);

/** The part of its box that `clip` or `clip-path` leaves an element, as far as a rectangle can say. @param {DOMRect} box @param {CSSStyleDeclaration} style */
function clipOf(box, style) {
  const length = (/** @type {string} */ text, /** @type {number} */ whole) => parseFloat(text) * (text.endsWith('%') ? whole / 100 : 1);
  const { width, height } = box;
  const [, shape, numbers] = /^(inset|polygon)\(([-\d.px%, ]+)(?:\)|round)/.exec(style.clipPath) ?? [];
  if (shape === 'inset') {
    const [top, right = top, bottom = top, left = right] = numbers.trim().split(' ');
    return { left: box.left + length(left, width), top: box.top + length(top, height), right: box.right - length(right, width), bottom: box.bottom - length(bottom, height) };
  }
  if (shape) {
    const points = numbers.split(', ').map((point) => point.split(' '));
    const [xs, ys] = [points.map(([x]) => box.left + length(x, width)), points.map(([, y]) => box.top + length(y, height))];
    return { left: Math.min(...xs), top: Math.min(...ys), right: Math.max(...xs), bottom: Math.max(...ys) };
  }
  if (/^circle\(0(?:px|%)/.test(style.clipPath)) return { left: 0, top: 0, right: 0, bottom: 0 };
  if (style.clip === 'auto' || !['absolute', 'fixed'].includes(style.position)) return EVERYWHERE;
  const [top, right, bottom, left] = style.clip.slice('rect('.length).split(',').map(parseFloat);
  const or = (/** @type {number} */ edge, /** @type {number} */ auto) => (Number.isNaN(edge) ? auto : edge);
  return { left: box.left + or(left, 0), top: box.top + or(top, 0), right: box.left + or(right, box.width), bottom: box.top + or(bottom, box.height) };
}

/**
 * Where something inside an element can show, given the element's overflow. What can be scrolled to can show anywhere in it.
 * @param {Box} inner
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {DOMRect} outer The element's own box.
 */
function throughOverflow(inner, element, style, outer) {
  const box = overlap(inner, EVERYWHERE);
  const { scrollWidth, scrollHeight, clientWidth, clientHeight, offsetWidth, offsetHeight } = own(element);
  /** @param {string} side @param {number} scale */
  const border = (side, scale) => parseFloat(style.getPropertyValue(`border-${side}-width`)) * (scale || 1);
  const [x, y] = [outer.width / offsetWidth, outer.height / offsetHeight];
  const port = { left: outer.left + border('left', x), top: outer.top + border('top', y), right: outer.right - border('right', x), bottom: outer.bottom - border('bottom', y) };
  for (const [overflow, start, end, scrolls] of /** @type {const} */ ([
    [style.overflowX, 'left', 'right', scrollWidth > clientWidth],
    [style.overflowY, 'top', 'bottom', scrollHeight > clientHeight],
  ])) {
    if (overflow === 'visible' && !containsPaint(style)) continue;
    const canScroll = scrolls && (overflow === 'auto' || overflow === 'scroll');
    box[start] = canScroll ? port[start] : Math.max(box[start], port[start]);
    box[end] = canScroll ? port[end] : Math.min(box[end], port[end]);
  }
  return box;
}

/** All of the page that can be scrolled to. @returns {Box} */
function pageBox() {
  const left = getComputedStyle(document.body ?? document.documentElement).direction === 'rtl' ? -Infinity : -scrollX;
  return { ...EVERYWHERE, left, top: -scrollY };
}

/** Whether any of a node's box is left once all that holds the node has clipped it. @param {Box} box @param {Node} node */
function survives(box, node) {
  let position = 'static';
  for (const element of lineage(node)) {
    const style = getComputedStyle(element);
    if (style.display === 'contents') continue;
    const holdsFixed = () => HOLDS_FIXED.some((name) => style.getPropertyValue(name) !== 'none');
    const contains = position === 'fixed' ? holdsFixed() : position !== 'absolute' || style.position !== 'static' || holdsFixed();
    // The overflow of these two is the viewport's.
    const overflows = contains && element !== node && element !== document.body && element !== document.documentElement && style.display !== 'inline';
    const port = own(element).getBoundingClientRect();
    if (overflows && (style.overflow !== 'visible' || containsPaint(style))) box = throughOverflow(box, element, style, port);
    // A box of one pixel counts wherever it is put and however it is clipped.
    box = isOnePixel(port) ? EVERYWHERE : overlap(box, clipOf(port, style));
    if (!hasArea(box)) return false;
    if (contains) position = style.position;
    if (isTopLayer(element)) break;
  }
  return hasArea(overlap(box, position === 'fixed' ? { left: 0, top: 0, right: innerWidth, bottom: innerHeight } : pageBox()));
}

/** The boxes of a node that have an area before any clipping. @param {Node} node @returns {Box[]} */
function boxesOf(node) {
  if (node instanceof Element) return [...own(node).getClientRects()].filter(hasArea);
  const range = new Range();
  range.selectNodeContents(node);
  return [...range.getClientRects()].filter(hasArea);
}

/** An endless animation is held at its start, where what pulses may be transparent for an instant. @param {Element} element */
const pulses = (element) =>
  own(element).getAnimations().some((/** @type {{effect: KeyframeEffect}} */ { effect }) =>
    effect.getComputedTiming().endTime === Infinity && effect.getKeyframes().some(({ opacity }) => Number(opacity) > 0));

/** @param {Node} node */
function isTransparent(node) {
  const elements = lineage(node);
  const top = elements.findIndex(isTopLayer);
  return (top < 0 ? elements : elements.slice(0, top + 1)).some((element) => getComputedStyle(element).opacity === '0' && !pulses(element));
}

/**
 * Whether something of a node, its text or its descendants has an area once clipped.
 * @param {Node} node
 * @param {(node: Node) => boolean} [isLeftOut]
 * @returns {boolean}
 */
function takesRoom(node, isLeftOut) {
  if (!(node instanceof Element || node instanceof Text) || !isShown(node)) return false;
  const element = /** @type {Element} */ (node instanceof Text ? parentOf(node) : node);
  if (element instanceof HTMLTitleElement) return true;
  // These draw their own content, which has no boxes.
  const control = selectOf(element) ?? (own(element).matches('select, textarea') ? element : undefined);
  const drawn = control ?? node;
  if (isLeftOut?.(drawn)) return false;
  return boxesOf(drawn).some((box) => survives(box, drawn)) || (!control && childrenOf(node).some((child) => takesRoom(child, isLeftOut)));
}

/** Whether a user sees it: it is shown, it is not transparent, and something of it has an area once clipped. @param {Node} node */
export const isSeen = (node) => takesRoom(node, isTransparent);

/** @param {Node} node @returns {boolean} */
const hasText = (node) => (node instanceof Text ? HAS_INK.test(node.data) && isShown(node) : childrenOf(node).some(hasText));

/** Whether it has a size or a text, but all of it is clipped or off the page. @param {Element} element */
export const isClippedAway = (element) => !takesRoom(element) && (boxesOf(element).length > 0 || hasText(element));
