// How form controls belong together, which happy-dom gets wrong or works out with selectors that a quote can break.
import * as Internal from 'happy-dom/lib/PropertySymbol.js';

const CONTROLS = ['button', 'input', 'select', 'textarea'];

/** @param {any} element @returns {any[]} The element and its ancestors, innermost first. */
export function lineage(element) {
  const elements = [];
  for (let next = element; next; next = next.parentElement) elements.push(next);
  return elements;
}

/** Whether it is a control that is disabled, or is in a disabled fieldset outside the legend. @param {any} element */
export function isDisabled(element) {
  if (!CONTROLS.includes(element.localName)) return false;
  return lineage(element).some(
    (holder, index, holders) =>
      (index === 0 || (holder.localName === 'fieldset' && holders[index - 1].localName !== 'legend')) &&
      holder.hasAttribute('disabled'),
  );
}

/** @param {any} control */
export function formOf(control) {
  const id = control.getAttribute('form');
  const owner = id === null ? control[Internal.formNode] : control.ownerDocument.getElementById(id);
  return owner?.localName === 'form' ? owner : null;
}

/** @param {any} radio @returns {any[]} The radio buttons of its group, in document order. */
export function groupOf(radio) {
  if (!radio.name || !radio.parentNode) return [radio];
  return Array.from(radio.getRootNode().querySelectorAll('input')).filter(
    (/** @type {any} */ other) => other.name === radio.name && other.type === 'radio' && formOf(other) === formOf(radio),
  );
}

/** @param {any} target @param {string} type @param {EventInit} options @returns {boolean} False if it was cancelled. */
export const fire = (target, type, options) => target.dispatchEvent(new target[Internal.window].Event(type, options));
