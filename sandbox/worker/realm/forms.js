// Mends happy-dom's forms and inputs.
import * as Internal from 'happy-dom/lib/PropertySymbol.js';
import { fire, formOf, groupOf } from './controls.js';
import { onStep, toNumber } from './validity.js';

// In a browser a field hides any member of its form. These are the members that fields get named after.
const FIELD_NAMES = ['name', 'title', 'id', 'role', 'action', 'method', 'target', 'lang', 'slot'];

/** @param {any} control The prototype of a kind of control. */
export function findFormAsBrowsersDo(control) {
  Object.defineProperty(control, 'form', {
    get() {
      return formOf(this);
    },
  });
}

/** `form.name.value` should read the field called "name". @param {any} form */
export function putFieldsFirst(form) {
  form[Internal.getFormControlItems] = function () {
    const self = this[Internal.proxy];
    const controls = self.getRootNode().querySelectorAll('input,select,textarea,button,fieldset,object,output');
    return Array.from(controls).filter((control) => formOf(control) === self);
  };
  const members = Object.create(Object.getPrototypeOf(form), Object.getOwnPropertyDescriptors(form));
  for (const name of FIELD_NAMES) {
    Object.defineProperty(form, name, {
      get() {
        return this[Internal.getFormControlNamedItem](name) ?? Reflect.get(members, name, this);
      },
      set(value) {
        this.setAttribute(name, value);
      },
    });
  }
}

/** The event should come first, so that it can be cancelled, and an `<output>` should keep its text. @param {any} form */
export function resetAsBrowsersDo(form) {
  form.reset = function () {
    if (!fire(this, 'reset', { bubbles: true, cancelable: true })) return;
    for (const control of this[Internal.getFormControlItems]()) {
      if (control.localName === 'select') {
        const options = Array.from(control.options);
        control.selectedIndex = Math.max(0, options.findLastIndex((/** @type {any} */ option) => option.hasAttribute('selected')));
      } else if (['input', 'textarea'].includes(control.localName)) {
        control[Internal.value] = control[Internal.checked] = null;
        control[Internal.clearCache]();
      }
    }
  };
}

/** At most one radio button of a group should be checked, even if several have the attribute. @param {any} input */
export function checkOneRadio(input) {
  const byAttribute = (/** @type {any} */ box) => box[Internal.checked] === null && box.hasAttribute('checked');
  Object.defineProperty(input, 'checked', {
    get() {
      if (!byAttribute(this)) return Boolean(this[Internal.checked]);
      return this.type !== 'radio' || groupOf(this).findLast(byAttribute) === this;
    },
    set(checked) {
      if (checked && this.type === 'radio') for (const radio of groupOf(this)) radio.checked = false;
      this[Internal.checked] = Boolean(checked);
      this[Internal.clearCache]();
    },
  });
}

/** A slider always has a value: in its range, and on a step. @param {any} input @param {string} value */
function sliderValue(input, value) {
  const [low, high, asked] = [input.getAttribute('min'), input.getAttribute('max'), value].map(toNumber);
  const min = low || 0;
  const max = Math.max(min, Number.isNaN(high) ? 100 : high);
  const wanted = Number.isNaN(asked) ? (min + max) / 2 : Math.min(max, Math.max(min, asked));
  const nearest = onStep(input, wanted);
  return String(nearest > max ? onStep(input, nearest - (toNumber(input.getAttribute('step')) || 1)) : nearest);
}

/** @param {any} input */
export function cleanValuesAsBrowsersDo(input) {
  /** @type {any} */
  const sanitizer = require('happy-dom/lib/nodes/html-input-element/HTMLInputElementValueSanitizer.js');
  // A time outside its limits is invalid, but it stays.
  sanitizer.checkBoundaries = () => true;
  const getValue = Object.getOwnPropertyDescriptor(input, 'value')?.get;
  Object.defineProperty(input, 'value', {
    get() {
      const value = getValue?.call(this);
      if (this.type === 'number') return Number.isNaN(toNumber(value)) ? '' : value;
      if (this.type === 'range') return sliderValue(this, value);
      return this.type === 'color' ? value || '#000000' : value;
    },
  });
}
