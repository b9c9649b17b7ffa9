// Hydrates a template and acts on it, through standard DOM calls only, so that a real browser can take the same steps.
import { hydrate } from '@basenative/runtime';
import { takeSnapshot } from '../page/snapshot.js';
import { isDisabled } from './controls.js';
import { makeScope, plain } from './scope.js';

/**
 * @param {any} window
 * @param {(root: HTMLElement, message: any) => void} fill Puts the template into the root.
 * @returns {(message: any) => unknown} Takes a `Mount` message and then any others.
 */
export function drivePage(window, fill) {
  const root = window.document.body.appendChild(window.document.createElement('div'));
  /** @type {ReturnType<typeof makeScope>} */
  let scope;
  /** The elements of the last snapshot, in its order. @type {any[]} */
  let elements = [];
  /** How many calls each handler had before the first action. @type {Map<string, number> | undefined} */
  let callsByMounting;

  /** @param {any} target @param {string} type */
  const fire = (target, type, cancelable = false) =>
    target.dispatchEvent(new window.Event(type, { bubbles: true, cancelable }));

  /** @type {Record<string, (message: any) => void>} */
  const actions = {
    Mount(message) {
      scope = makeScope(message.data);
      fill(root, message);
      hydrate(root, scope.names, scope.options);
    },
    SetSignal: ({ signal, value }) => scope.names[signal].set(value),
    Click({ target }) {
      const element = elements[target];
      // Only HTML elements have click().
      if (element.click) element.click();
      else element.dispatchEvent(new window.MouseEvent('click', { bubbles: true, cancelable: true }));
    },
    Input({ target, value }) {
      const field = elements[target];
      // As with a click, nothing happens where a user could do nothing.
      if (isDisabled(field) || (field.readOnly && !['checkbox', 'radio', 'range', 'color'].includes(field.type))) return;
      field.value = value;
      fire(field, 'input');
      fire(field, 'change');
    },
    Submit: ({ target }) => fire(elements[target], 'submit', true),
  };

  /** @type {Record<string, (message: any) => unknown>} */
  const readings = {
    ReadSignal: ({ signal }) => plain(scope.names[signal]()),
    ReadCalls: ({ handler }) => scope.calls.get(handler),
    CountIdleCalls: ({ handler }) => callsByMounting?.get(handler) ?? 0,
    ReadControls: () =>
      elements
        .filter(({ localName }) => ['input', 'textarea', 'select'].includes(localName))
        .map((control) => (['checkbox', 'radio'].includes(control.type) ? control.checked : control.value)),
  };

  return (message) => {
    if (message.kind in readings) return readings[message.kind](message);
    if (message.kind !== 'Mount') callsByMounting ??= new Map([...scope.calls].map(([name, made]) => [name, made.length]));
    actions[message.kind](message);
    elements = [];
    return { snapshot: takeSnapshot(root, elements), notes: scope.notes.splice(0) };
  };
}
