// Mends the places where happy-dom departs from browsers in a way that a template would meet.
import * as Internal from 'happy-dom/lib/PropertySymbol.js';
import { leaveClicksAlone } from './clicks.js';
import { checkOneRadio, cleanValuesAsBrowsersDo, findFormAsBrowsersDo, putFieldsFirst, resetAsBrowsersDo } from './forms.js';
import { validateAsBrowsersDo } from './validity.js';

/** An image would fire `error`, or decode its data, at once. In a browser both come later. @param {any} image */
function loadNoImages(image) {
  delete image[Internal.onSetAttribute];
}

/** It takes `:class` for `class` with a prefix, and reads of `class` then go stale. @param {any} document */
function keepColonsInNames(document) {
  const create = document.createAttribute;
  document.createAttribute = function (/** @type {string} */ name) {
    const attribute = create.call(this, name);
    attribute[Internal.localName] = attribute.name;
    attribute[Internal.prefix] = null;
    return attribute;
  };
}

/** A select whose value matches no option should stay so when it is only moved. @param {any} select */
function keepEmptyChoice(select) {
  const update = select[Internal.updateSelectedness];
  /** @param {any} element @returns {any[]} */
  const optionsOf = (element) => Array.from(element.querySelectorAll('option'));
  const optionsWhenSet = Symbol('optionsWhenSet');
  const setValue = Object.getOwnPropertyDescriptor(select, 'value')?.set;
  Object.defineProperty(select, 'value', {
    set(value) {
      setValue?.call(this, String(value));
      this[optionsWhenSet] = optionsOf(this);
    },
  });
  select[Internal.updateSelectedness] = function (/** @type {unknown} */ chosen) {
    const options = optionsOf(this);
    const before = this[optionsWhenSet];
    const unchanged = before?.length === options.length && options.every((option, index) => option === before[index]);
    if (!chosen && unchanged && this.selectedIndex === -1) return;
    update.call(this, chosen);
  };
}

/**
 * A selected option should win when it is inserted, and one without a value should have its text, with the white space
 * collapsed.
 * @param {any} option
 */
function chooseAsBrowsersDo(option) {
  const connect = option[Internal.connectedToNode];
  option[Internal.connectedToNode] = function () {
    const { selected } = this;
    connect.call(this);
    if (selected) this[Internal.selectNode]?.[Internal.updateSelectedness](this);
  };
  const textOf = (/** @type {any} */ element) => element.textContent.split(/[\t\n\f\r ]+/).filter(Boolean).join(' ');
  for (const name of ['value', 'label', 'text']) {
    Object.defineProperty(option, name, {
      get() {
        return (name === 'text' ? null : this.getAttribute(name)) ?? textOf(this);
      },
    });
  }
}

const CONTROL = [findFormAsBrowsersDo, validateAsBrowsersDo];

/** For each class, what to do to its prototype when it is loaded. */
export const REPAIRS = new Map([
  ['HTMLImageElement', [loadNoImages]],
  ['HTMLDocument', [keepColonsInNames]],
  ['HTMLFormElement', [putFieldsFirst, resetAsBrowsersDo]],
  ['HTMLButtonElement', [...CONTROL, leaveClicksAlone]],
  ['HTMLInputElement', [...CONTROL, leaveClicksAlone, checkOneRadio, cleanValuesAsBrowsersDo]],
  ['HTMLSelectElement', [...CONTROL, keepEmptyChoice]],
  ['HTMLTextAreaElement', CONTROL],
  ['HTMLOptionElement', [chooseAsBrowsersDo]],
  ['HTMLLabelElement', [leaveClicksAlone]],
  ['HTMLDetailsElement', [leaveClicksAlone]],
  ['HTMLAnchorElement', [leaveClicksAlone]],
  ['HTMLAreaElement', [leaveClicksAlone]],
]);
