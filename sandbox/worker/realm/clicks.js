// What a click does once its listeners have run. happy-dom lets each class decide for itself, so a click on the text in a
// submit button submits nothing, and one on a button in a label ticks the box.
import * as Internal from 'happy-dom/lib/PropertySymbol.js';
import { fire, formOf, groupOf, isDisabled, lineage } from './controls.js';

/** @param {any} button */
function press(button) {
  const form = formOf(button);
  if (form && ['submit', 'image'].includes(button.type)) form.requestSubmit(button);
  else if (form && button.type === 'reset') form.reset();
  else if (button.hasAttribute('commandfor')) {
    const dialog = button.ownerDocument.getElementById(button.getAttribute('commandfor'));
    const command = button.getAttribute('command');
    if (command === 'show-modal') dialog?.showModal?.();
    else if (command === 'close' || command === 'request-close') dialog?.close?.();
  }
}

/** @param {any} label */
function passOn(label) {
  const { control } = label;
  if (!control || isDisabled(control) || (label.hasAttribute('for') && control.id !== label.htmlFor)) return;
  control.focus();
  control.click();
}

/** @param {any} summary */
function toggle({ parentElement: details }) {
  if (details?.localName === 'details') details.open = !details.open;
}

const nothing = () => {};

/** The innermost of these elements takes the click. @type {Map<string, (element: any) => void>} */
const ACTIVATIONS = new Map([
  ['button', press],
  ['input', press],
  ['label', passOn],
  ['summary', toggle],
  ['a', nothing],
  ['select', nothing],
  ['textarea', nothing],
]);

/** Listeners see the new state, and may refuse it. @param {any} input @param {() => boolean} listen */
function tick(input, listen) {
  const isRadio = input.type === 'radio';
  const before = input.checked;
  const chosen = isRadio && groupOf(input).find((radio) => radio.checked);
  input.checked = isRadio || !before;
  const allowed = listen();
  if (!allowed) {
    input.checked = before;
    if (chosen) chosen.checked = true;
  } else if (input.isConnected && !(isRadio && before)) {
    fire(input, 'input', { bubbles: true });
    fire(input, 'change', { bubbles: true });
  }
  return allowed;
}

/** @param {any} target @param {() => boolean} listen Runs the listeners, and says whether they allow the default. */
function click(target, listen) {
  const taker = lineage(target).find(
    (element) => ACTIVATIONS.has(element.localName) && (element.localName !== 'a' || element.hasAttribute('href')),
  );
  if (taker?.localName === 'input' && ['checkbox', 'radio'].includes(taker.type)) return tick(taker, listen);
  const allowed = listen();
  if (allowed && taker?.isConnected && !isDisabled(taker)) ACTIVATIONS.get(taker.localName)?.(taker);
  return allowed;
}

/** @param {any} target The prototype of all event targets. */
export function dispatchAsBrowsersDo(target) {
  const dispatch = target.dispatchEvent;
  const beingClicked = new Set();
  target.dispatchEvent = function (/** @type {any} */ event) {
    // happy-dom calls this again for each stop on the event's way, to run the listeners there.
    if (event?.[Internal.dispatching]) {
      try {
        return dispatch.call(this, event);
      } catch {
        // A browser logs what a listener throws, and goes on.
        return true;
      }
    }
    if (event?.type !== 'click') return dispatch.call(this, event);
    if (isDisabled(this) || beingClicked.has(this)) return false;
    beingClicked.add(this);
    try {
      return click(this, () => dispatch.call(this, event));
    } finally {
      beingClicked.delete(this);
    }
  };
}

/** @param {any} element The prototype of a class that has its own idea of a click. */
export function leaveClicksAlone(element) {
  delete element.dispatchEvent;
}
