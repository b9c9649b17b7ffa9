// The observer's part in each action: all but the mouse and the keyboard, which only the browser's own input can work.
import { input, obstacle, submit } from '../scripted-actions.js';
import { aimAt, exposeToClicks, focusTarget, isInert } from './elements.js';
import { isClippedAway, isSeen, isShown } from './sight.js';
import { focusedElement, holds, own } from './tree.js';

/**
 * @typedef {object} Outcome
 * @property {import('../protocol.js').Obstacle | null} [obstacle]
 * @property {{x: number, y: number}} [point] Where the mouse is to click.
 * @property {boolean} [keys] Whether the keyboard is to go on.
 * @property {boolean} [reloads]
 */

const TAKE_NO_TEXT = ['checkbox', 'radio', 'button', 'submit', 'reset', 'image', 'file', 'range', 'color'];
const DATES_AND_TIMES = ['date', 'datetime-local', 'month', 'time', 'week'];

/** What the mouse is clicking. @type {{element: Element, undo: () => void} | undefined} */
let clicked;

/** @param {string} reason @param {Element} element @returns {Outcome} */
const blocked = (reason, element) => ({ obstacle: obstacle(reason, own(element)) });
/** @param {Element} element */
const isDisabled = (element) => own(element).matches(':disabled');
/** @param {Element} element */
const hasFocus = (element) => holds(element, focusedElement());
/** @param {any} element */
const controlOf = (element) => (element instanceof HTMLLabelElement && element.control) || element;
/** @param {Element} field */
const takesText = (field) =>
  field instanceof HTMLInputElement ? !TAKE_NO_TEXT.includes(field.type) : field instanceof HTMLTextAreaElement || own(field).isContentEditable;
/** Whether the text is a date or a time as the field holds one, which is not how it is typed. @param {any} field @param {string} value */
const isWholeValue = ({ type }, value) => DATES_AND_TIMES.includes(type) && Object.assign(document.createElement('input'), { type, value }).value !== '';
/** @param {Element} element */
const isInTheOpen = (element) => !isClippedAway(element) && !aimAt(element).covered;
/** A styled box is often under its label's artwork, or off the page. @param {Element} element */
const standsBehindLabel = (element) => element instanceof HTMLInputElement && [...(element.labels ?? [])].some((label) => isSeen(label) && isInTheOpen(label));
const moveCaretToEnd = () => getSelection()?.modify('move', 'forward', 'documentboundary');

/** Whether the focus went there. A listener may have sent it on, or replaced the element. @param {Element} element */
function focus(element) {
  const before = focusedElement();
  own(element).focus();
  return hasFocus(element) || focusedElement() !== before || !own(element).isConnected;
}

/** Gives an element the focus unless it has it, and goes on. @param {Element} match @param {() => Outcome} next @returns {Outcome} */
function withFocus(match, next) {
  const element = focusTarget(match);
  if (isDisabled(element)) return {};
  if (hasFocus(element)) return next();
  if (!focus(element)) return blocked('unfocusable', element);
  // Where the caret would start depends on how the template gave the field its text.
  if (takesText(element) && getSelection()?.type === 'Caret') moveCaretToEnd();
  return next();
}

/** @param {HTMLSelectElement} select @param {HTMLOptionElement[]} options @returns {Outcome} */
function choose(select, options) {
  select.selectedIndex = -1;
  for (const option of options) option.selected = true;
  for (const type of ['input', 'change']) select.dispatchEvent(new Event(type, { bubbles: true }));
  return {};
}

/** @param {any} element @returns {Outcome} */
function click(element) {
  if (isClippedAway(element) && !standsBehindLabel(element)) return blocked('hidden', element);
  clicked = { element, undo: exposeToClicks(element) };
  const { point, covered } = aimAt(element);
  if (point) return { point };
  if (isDisabled(element)) return {};
  // The list of a closed select is no part of the page.
  const select = element instanceof HTMLOptionElement && element.closest('select');
  if (select) {
    if (isDisabled(select)) return {};
    focus(select);
    return choose(select, [element]);
  }
  if (covered && !standsBehindLabel(element)) return blocked('covered', element);
  // An empty element is not hidden: the page's own style sheet, which we lack, may give it a size.
  if (!focus(element)) own(focusedElement())?.blur();
  if (element instanceof HTMLElement) own(element).click();
  else element.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true }));
  return {};
}

export const aimAgain = () => (clicked && own(clicked.element).isConnected && aimAt(clicked.element).point) || null;

export function endClick() {
  clicked?.undo();
  clicked = undefined;
}

/** @type {Record<string, (element: any, request: any) => Outcome>} */
const ACTIONS = {
  Click: click,
  Input: (element, { value }) => ({ obstacle: input(own(element), value, isDisabled(element), Event) }),

  Submit(element) {
    const form = own(element).form ?? own(element).closest('form');
    return form instanceof HTMLFormElement ? { reloads: submit(own(form), Event) } : blocked('unsuitable', element);
  },

  Type(element, { value, afterKey }) {
    const field = controlOf(element);
    if (!takesText(field)) return blocked('unsuitable', field);
    if (isWholeValue(field, value)) return blocked('not-typed', field);
    if (isDisabled(field)) return {};
    // A key such as Home or Control+A has just said where the text is to go.
    if (afterKey && hasFocus(field)) return { keys: true };
    if (!focus(field)) return blocked('unfocusable', field);
    moveCaretToEnd();
    return { keys: true };
  },

  Press: (element) => withFocus(element, () => ({ keys: true })),
  Focus: (element) => withFocus(element, () => ({})),
  Blur: (element) => withFocus(element, () => (own(focusedElement())?.blur(), {})),

  Check(element, { value }) {
    const box = controlOf(element);
    const isNative = box instanceof HTMLInputElement && ['checkbox', 'radio'].includes(box.type);
    if (!isNative && !/^(?:menuitem)?(?:checkbox|radio)$|^switch$/.test(own(box).role ?? '')) return blocked('unsuitable', box);
    if ((isNative ? box.checked : own(box).ariaChecked === 'true') === value) return {};
    return isNative && box.type === 'radio' && !value ? blocked('unsuitable', box) : click(element);
  },

  Choose(element, { values }) {
    const select = controlOf(element);
    if (!(select instanceof HTMLSelectElement) || (values.length > 1 && !select.multiple)) return blocked('unsuitable', select);
    if (isDisabled(select)) return {};
    focus(select);
    const options = [...select.options].filter((option) => !isDisabled(option));
    /** @type {(HTMLOptionElement | undefined)[]} */
    const chosen = values.map((/** @type {string} */ wanted) => options.find(({ value }) => value === wanted) ?? options.find(({ label }) => label === wanted));
    if (chosen.includes(undefined)) return { obstacle: { reason: 'no-option', detail: values[chosen.indexOf(undefined)] } };
    return choose(select, /** @type {HTMLOptionElement[]} */ (chosen));
  },
};

/** The first match that a user can reach, or else the first that is neither hidden nor inert. @param {Element[]} matches */
export function reachable(matches) {
  const present = matches.filter((match) => isShown(match) && !isInert(match));
  return (present.length > 1 && present.find((match) => isInTheOpen(match) || standsBehindLabel(match))) || present.at(0);
}

/** @param {Element[]} matches At least one. @param {{kind: string}} request */
export function act(matches, request) {
  const element = reachable(matches);
  if (element) return { ...ACTIONS[request.kind](element, request), target: obstacle('', own(element)).detail };
  const shown = matches.find(isShown);
  return shown ? blocked('inert', shown) : blocked('hidden', matches[0]);
}
