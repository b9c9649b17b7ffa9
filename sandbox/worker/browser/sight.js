// What a user sees of a page. This runs in the observer's world.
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
export const isOnePixel = ({ width, height }) => width === 1 && height === 1;
/** @param {Element} element */
const isTopLayer = (element) => own(element).matches(':modal, :popover-open');

/** The part of its box that `clip`, or a `clip-path` that is an inset, leaves an element. @param {DOMRect} box @param {CSSStyleDeclaration} style */
function clipOf(box, style) {
  const inset = /^inset\(([-\d.px% ]+)/.exec(style.clipPath)?.[1].trim().split(' ');
  if (inset) {
    const [top, right = top, bottom = top, left = right] = inset;
    const length = (/** @type {string} */ text, /** @type {number} */ whole) => parseFloat(text) * (text.endsWith('%') ? whole / 100 : 1);
    const { width, height } = box;
    return { left: box.left + length(left, width), top: box.top + length(top, height), right: box.right - length(right, width), bottom: box.bottom - length(bottom, height) };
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
 * @param {Box} port The element's own box.
 */
function throughOverflow(inner, element, style, port) {
  const box = overlap(inner, EVERYWHERE);
  const { scrollWidth, scrollHeight, clientWidth, clientHeight } = own(element);
  for (const [overflow, start, end, scrolls] of /** @type {const} */ ([
    [style.overflowX, 'left', 'right', scrollWidth > clientWidth],
    [style.overflowY, 'top', 'bottom', scrollHeight > clientHeight],
  ])) {
    if (overflow === 'visible') continue;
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
    if (overflows && style.overflow !== 'visible') box = throughOverflow(box, element, style, port);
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

/** @param {Node} node */
function isTransparent(node) {
  const elements = lineage(node);
  const top = elements.findIndex(isTopLayer);
  return (top < 0 ? elements : elements.slice(0, top + 1)).some((element) => getComputedStyle(element).opacity === '0');
}

/**
 * Whether a user sees it: it is shown, it is not transparent, and something of it has an area once clipped.
 * @param {Node} node
 * @returns {boolean}
 */
export function isSeen(node) {
  if (!(node instanceof Element || node instanceof Text) || !isShown(node)) return false;
  const element = /** @type {Element} */ (node instanceof Text ? parentOf(node) : node);
  if (element instanceof HTMLTitleElement) return true;
  // These draw their own content, which has no boxes.
  const control = selectOf(element) ?? (element instanceof HTMLTextAreaElement ? element : node);
  if (control !== node) return isSeen(control);
  if (isTransparent(node)) return false;
  return boxesOf(node).some((box) => survives(box, node)) || childrenOf(node).some(isSeen);
}

/** Whether it has a size, but all of it is clipped or off the page. @param {Element} element */
export function isClippedAway(element) {
  const boxes = boxesOf(element);
  return boxes.length > 0 && !boxes.some((box) => survives(box, element));
}
