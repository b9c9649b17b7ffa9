// Constraint validation, which decides whether a submit button submits. happy-dom's refuses 19.99 for `step="0.01"`.
import * as Internal from 'happy-dom/lib/PropertySymbol.js';
import { fire, groupOf, isDisabled } from './controls.js';

const TEXT_TYPES = ['text', 'search', 'url', 'tel', 'email', 'password', 'textarea'];
// Written with the largest unit first, so that they compare as text.
const TIME_TYPES = ['date', 'month', 'week', 'time', 'datetime-local'];
const HOST_LABEL = '[a-z\\d](?:[a-z\\d-]{0,61}[a-z\\d])?';
const EMAIL = new RegExp(`^[\\w.!#$%&'*+/=?^\`{|}~-]+@${HOST_LABEL}(?:\\.${HOST_LABEL})*$`, 'i');

/** NaN unless HTML calls it a number. @param {string | null} text */
export const toNumber = (text) => (/^-?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?$/i.test(text ?? '') ? Number(text) : NaN);

/** The allowed value nearest to `number`. @param {any} input @param {number} number */
export function onStep(input, number) {
  const [step, min, first] = ['step', 'min', 'value'].map((name) => toNumber(input.getAttribute(name)));
  if (input.getAttribute('step')?.toLowerCase() === 'any') return number;
  const size = step > 0 ? step : 1;
  const base = Number.isNaN(min) ? first || 0 : min;
  return Number((base + Math.round((number - base) / size) * size).toPrecision(15));
}

/** Browsers ignore a pattern that does not compile. @param {string} pattern @param {string} text */
function fits(pattern, text) {
  try {
    return new RegExp(`^(?:${new RegExp(pattern, 'v').source})$`, 'v').test(text);
  } catch {
    return true;
  }
}

/** @param {any} control */
function isMissing(control) {
  if (control.type === 'radio') {
    const group = groupOf(control);
    return group.some((radio) => radio.required) && !group.some((radio) => radio.checked);
  }
  return Boolean(control.required) && (control.type === 'checkbox' ? !control.checked : !control.value);
}

/** @param {any} control */
function validityOf(control) {
  const { type, value } = control;
  const text = TEXT_TYPES.includes(type) ? value : '';
  /** @type {string[]} */
  const entries = !text ? [] : type === 'email' && control.multiple ? text.split(',') : [text];
  const pattern = control.localName === 'input' ? control.getAttribute('pattern') : null;
  const number = type === 'number' ? toNumber(value) : NaN;
  const time = TIME_TYPES.includes(type) ? value : '';
  const [min, max] = [control.getAttribute('min'), control.getAttribute('max')];
  const faults = {
    valueMissing: isMissing(control),
    typeMismatch: entries.some((entry) => (type === 'email' ? !EMAIL.test(entry) : type === 'url' && !URL.canParse(entry))),
    patternMismatch: pattern !== null && entries.some((entry) => !fits(pattern, entry)),
    tooShort: Boolean(text) && text.length < control.minLength,
    tooLong: control.maxLength >= 0 && text.length > control.maxLength,
    rangeUnderflow: number < toNumber(min) || Boolean(time && /^\d/.test(min) && time < min),
    rangeOverflow: number > toNumber(max) || Boolean(time && /^\d/.test(max) && time > max),
    stepMismatch: Math.abs(onStep(control, number) - number) > 1e-9 * Math.max(1, Math.abs(number) / 1e5),
    badInput: false,
    customError: Boolean(control[Internal.validationMessage]),
  };
  return { ...faults, valid: !Object.values(faults).includes(true) };
}

/** @param {any} control The prototype of a kind of control. */
export function validateAsBrowsersDo(control) {
  Object.defineProperties(control, {
    validity: {
      get() {
        return validityOf(this);
      },
    },
    willValidate: {
      get() {
        return !['hidden', 'reset', 'button', 'image'].includes(this.type) && !this.readOnly && !isDisabled(this);
      },
    },
  });
  control.checkValidity = function () {
    if (!this.willValidate || this.validity.valid) return true;
    fire(this, 'invalid', { cancelable: true });
    return false;
  };
}
