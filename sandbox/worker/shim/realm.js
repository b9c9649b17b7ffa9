// The realm that mounts one template in happy-dom and then takes actions on it.
// Whether an action is within the shim's list can depend on the page as it is by then, so that is decided here.
import '../realm/globals.js';
import { hydrate } from '@basenative/runtime';
import { gap, guarded } from '../realm/guard.js';
import { makeScope } from '../realm/scope.js';
import { input, obstacle, submit } from '../scripted-actions.js';
import { takeSnapshot } from '../tree/snapshot.js';
import { mount } from './mount.js';
import { window } from './window.js';

const CONSTRAINTS = ['required', 'pattern', 'min', 'max', 'step', 'minlength', 'maxlength'];
const CHECKED_TYPES = ['email', 'url', 'number'];
/** A field's name hides the form's member of that name. These are the members that a runtime or a listed handler reads. */
const FORM_MEMBER = /^(?:value|checked|disabled|attributes|children|content|remove|after|before|append|prepend|contains|matches|closest|length|elements)$|[a-z](?:Node|Nodes|Child|Sibling|Attribute|Listener|Element)$|^(?:node|local|tag)(?:Name|Type)$/;

const root = window.document.body;
/** @type {ReturnType<typeof makeScope>} */
let scope;
/** The elements of the last snapshot, in its order. @type {any[]} */
let elements = [];

/** The innermost element with one of these tags that is, or holds, `element`. @param {any} element @param {string[]} tags */
function closest(element, ...tags) {
  while (element && !tags.includes(element.localName)) element = element.parentElement;
  return element;
}

/** Whether Chromium keeps this value as it is, in a field of this type. @param {string} type @param {string} value */
const isPlain = (type, value) =>
  type === 'number' ? /^(?:-?\d{1,15}(?:\.\d+)?)?$/.test(value) : type === 'email' || type === 'url' ? /^[!-~]*$/.test(value) : !(type === 'textarea' ? /\r/ : /[\r\n]/).test(value);

/** @param {any} element @param {string} name */
const isPlainAddress = (element, name) => /^(?:$|#|\/(?![/\\\s])|https?:\/\/[a-z]+(?:[.-][a-z]+)*(?:\/|$))/.test(element.getAttribute(name) ?? '');

/** @param {any} select @returns {{option: any, value: string, marked: boolean}[]} */
const optionsOf = (select) =>
  Array.from(select.querySelectorAll('option'), (/** @type {any} */ option) => {
    const value = option.getAttribute('value') ?? option.textContent.replace(/[\t\n\f\r ]+/g, ' ').replace(/^ | $/g, '');
    return { option, value, marked: option.hasAttribute('selected') };
  });

/** @param {any} select @param {string} value */
function choose(select, value) {
  const before = optionsOf(select);
  const wanted = before.filter((found) => found.value === value);
  if (wanted.length > 1 || before.some((found) => found.option.value !== found.value)) gap('options whose values are alike or have spare spaces');
  const blocked = input(select, value, select.disabled, window.Event);
  const after = optionsOf(select);
  const isSame = (/** @type {(typeof after)[0]} */ now, /** @type {number} */ index) =>
    now.option === before[index].option && now.value === before[index].value && (!now.marked || before[index].marked || now.value === value);
  const stayed = after.length === before.length && after.every(isSame) && (select.disabled || select.value === (wanted.length ? value : ''));
  if (!stayed) gap('a select that changes while it is used');
  return blocked;
}

/** @param {any} target @returns {boolean} Whether it submitted a form that would load another page. */
function click(target) {
  const taker = closest(target, 'button', 'input', 'label', 'option', 'select', 'textarea', 'a');
  const isInsideAnother = taker && (taker !== target || closest(taker.parentElement, 'button', 'a') || (taker.localName !== 'input' && closest(taker, 'label')));
  if (isInsideAnother || ['option', 'select'].includes(taker?.localName)) gap(`a click in <${taker.localName}>`);
  const form = taker?.type === 'submit' && closest(taker, 'form');
  if (target.disabled) return false;
  /** @type {any} */
  let submitted;
  // The first to hear of it, so that no listener can keep it from us.
  const notice = (/** @type {any} */ event) => {
    const isConstrained = (/** @type {any} */ field) => CHECKED_TYPES.includes(field.type) || CONSTRAINTS.some((name) => field.hasAttribute(name));
    if (Array.from(form.querySelectorAll('input,select,textarea')).some(isConstrained)) gap("a form's constraints");
    submitted = event;
  };
  if (form) {
    form.checkValidity = () => true;
    root.addEventListener('submit', notice, true);
  }
  target.click();
  // A link is followed once the listeners have run.
  if (taker?.localName === 'a' && !isPlainAddress(taker, 'href')) gap('a link to an unusual address');
  if (!form) return false;
  root.removeEventListener('submit', notice, true);
  if (!target.isConnected || target.disabled) gap('a submit button that its own click removes or disables');
  const reloads = Boolean(submitted && !submitted.defaultPrevented && form.isConnected);
  if (reloads && (form.hasAttribute('target') || !isPlainAddress(form, 'action'))) gap('a form that is sent elsewhere');
  return reloads;
}

/** @param {any} message @returns {import('../protocol.js').Obstacle | null} */
function act({ kind, place, hidden, signal, value, navigates }) {
  scope.beforeAction();
  if (kind === 'SetSignal') return scope.names[signal].set(value), null;
  const target = elements[place];
  if (!target) return obstacle('missing');
  if (hidden) return obstacle('hidden', target);
  if (kind === 'Input') {
    if (target.localName === 'select') return choose(target, value);
    if (!isPlain(target.type, value)) gap('a value that its field would change');
    return input(target, value, target.disabled, window.Event);
  }
  if (kind === 'Submit' && target.localName !== 'form') gap('a submit on what is not a form');
  const reloads = kind === 'Click' ? click(target) : submit(target, window.Event);
  return reloads && !navigates ? obstacle('reloads', target) : null;
}

/** @param {any} element */
function checkField(element) {
  if (!['input', 'textarea', 'select', 'button', 'output', 'fieldset', 'img'].includes(element.localName)) return;
  if (['name', 'id'].some((name) => FORM_MEMBER.test(element.getAttribute(name) ?? '')) && closest(element, 'form')) {
    gap('a field named like a member of its form');
  }
  if (['input', 'textarea'].includes(element.localName) && ![element.value, element.getAttribute('value') ?? ''].every((value) => isPlain(element.type, value))) {
    gap('a value that its field would change');
  }
}

/** @param {any} message */
function change(message) {
  let blocked = null;
  if (message.kind === 'Mount') {
    scope = makeScope(message.data);
    mount(root, message.nodes);
    hydrate(root, scope.names, scope.options);
  } else blocked = act(message);
  const snapshot = takeSnapshot(root, (elements = []));
  elements.forEach(checkField);
  return { snapshot, notes: scope.notes.splice(0), obstacle: blocked };
}

export const answer = guarded((message) => {
  if (scope?.readings[message.kind]) return scope.readings[message.kind](message);
  try {
    return change(message);
  } catch (error) {
    if (/** @type {Error} */ (error)?.name === 'InvalidCharacterError') throw error;
    // Any other may be happy-dom's and not the template's.
    return gap(`an exception (${error instanceof Error ? error.message : 'of no known kind'})`);
  }
});
