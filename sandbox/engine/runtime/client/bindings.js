// Keeps text and attributes up to date, and attaches event handlers.

import { evaluateExpression, innerScope } from '../shared/expression.js';
import { interpolate } from '../shared/interpolation.js';
import { elementHandler } from '../shared/registry.js';
import { attributeText, isRaw, isUnsafeUrl, mergeClasses, print } from '../shared/values.js';
import { disposeChildren, onDispose, show, watch } from './ownership.js';

/** @import { Reporting } from '../shared/diagnostics.js' */
/** @import { Scope } from '../shared/expression.js' */

/**
 * @param {Text} node
 * @param {Scope} scope
 * @param {Reporting} options
 * @returns {boolean} Whether there was anything to bind.
 */
export function bindText(node, scope, options) {
  const text = node.data;
  if (!text.includes('{{')) return false;
  watch(node, () => {
    const pieces = interpolate(text, (source) => evaluateExpression(source, scope, options));
    if (!pieces.some(isRaw)) {
      node.data = pieces.map(print).join('');
      return undefined;
    }
    node.data = '';
    const fragment = document.createDocumentFragment();
    for (const piece of pieces) {
      fragment.appendChild(isRaw(piece) ? parseMarkup(piece.value) : document.createTextNode(print(piece)));
    }
    return show(node, fragment);
  });
  return true;
}

/** @param {string} markup */
function parseMarkup(markup) {
  const template = document.createElement('template');
  template.innerHTML = markup;
  return template.content;
}

/**
 * @param {Element} element
 * @param {Scope} scope
 * @param {Reporting} options
 * @returns {boolean} Whether there was anything to bind.
 */
export function bindAttributes(element, scope, options) {
  let bound = false;
  for (const attribute of Array.from(element.attributes)) {
    // The node is live, as in the official runtime: an earlier binding may have written to it.
    const { name, value: text } = attribute;
    if (name[0] === '@' || name[0] === ':') {
      element.removeAttribute(name);
      (name[0] === '@' ? bindDirective : bindValue)(element, name.slice(1), text, scope, options);
    } else if (text.includes('{{')) {
      watch(element, () => {
        const pieces = interpolate(text, (source) => evaluateExpression(source, scope, options));
        element.setAttribute(name, pieces.map(print).join(''));
      });
    } else continue;
    bound = true;
  }
  return bound;
}

/** @typedef {(element: Element, name: string, source: string, scope: Scope, options: Reporting) => void} Binder */

/**
 * `@name` is a registered directive, or else the name of an event.
 * @type {Binder}
 */
function bindDirective(element, name, source, scope, options) {
  const handler = elementHandler(`@${name}`, 'client');
  if (handler) {
    watch(element, () => {
      const content = handler(source, scope, options);
      if (content === undefined) return;
      disposeChildren(element);
      element.textContent = print(content);
    });
    return;
  }
  /** @param {Event} $event */
  const listener = ($event) => {
    evaluateExpression(source, innerScope(scope, { $event, $el: element }), options);
  };
  element.addEventListener(name, listener);
  onDispose(element, () => element.removeEventListener(name, listener));
}

/** @type {Binder} */
function bindValue(element, name, source, scope, options) {
  const fixedClasses = name === 'class' ? element.getAttribute(name) : null;
  watch(element, () => {
    let text = attributeText(evaluateExpression(source, scope, options));
    if (name === 'class') text = mergeClasses(fixedClasses, text);
    if (text === null || isUnsafeUrl(name, text)) element.removeAttribute(name);
    else element.setAttribute(name, text);
    updateControl(/** @type {HTMLInputElement} */ (element), name, text);
  });
}

/**
 * Once a user has touched a control, its attributes no longer decide what it shows.
 * @param {HTMLInputElement} control
 * @param {string} name
 * @param {string | null} text
 */
function updateControl(control, name, text) {
  if (name === 'value' && ['input', 'textarea', 'select'].includes(control.localName)) {
    control.value = text ?? '';
  } else if (name === 'checked' && control.localName === 'input') {
    control.checked = text !== null && text !== 'false';
  }
}
