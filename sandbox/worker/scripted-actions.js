// The two actions that are a script's and not a person's. The shim and the browser run this same code.

/** @typedef {import('./protocol.js').Obstacle} Obstacle */

const TAKE_NO_VALUE = ['checkbox', 'radio', 'file'];

/** @param {string} reason @param {any} [element] @returns {Obstacle} */
export function obstacle(reason, element) {
  if (!element) return { reason, detail: '' };
  const shown = ['type', 'id', 'name'].filter((name) => element.hasAttribute(name));
  const attributes = shown.map((name) => ` ${name}="${element.getAttribute(name).slice(0, 40)}"`);
  return { reason, detail: `<${element.localName}${attributes.join('')}>` };
}

/**
 * Gives a field a value, then fires `input` and `change`.
 * @param {any} field
 * @param {string} value
 * @param {boolean} disabled
 * @param {typeof Event} Event
 */
export function input(field, value, disabled, Event) {
  if (!['input', 'textarea', 'select'].includes(field.localName) || TAKE_NO_VALUE.includes(field.type)) {
    return obstacle('unsuitable', field);
  }
  // As with a click, nothing happens where a user could do nothing.
  if (disabled || (field.readOnly && !['range', 'color'].includes(field.type))) return null;
  field.value = value;
  for (const type of ['input', 'change']) field.dispatchEvent(new Event(type, { bubbles: true }));
  return null;
}

/**
 * Fires `submit`, whatever the form's constraints say.
 * @param {any} form
 * @param {typeof Event} Event
 * @returns {boolean} Whether a browser would now load another page.
 */
export function submit(form, Event) {
  const allowed = form.dispatchEvent(new Event('submit', { bubbles: true, cancelable: true }));
  return allowed && form.isConnected && form.getAttribute('method')?.toLowerCase() !== 'dialog';
}
