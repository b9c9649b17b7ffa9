// What runs beside the template, in the page's main world: the runtime, the case's names, and the tripwires.
import { hydrate } from '@basenative/runtime';
import { gap, guarded, TemplateObject, tripwire } from '../realm/guard.js';
import { makeScope } from '../realm/scope.js';

const TIMERS = ['setTimeout', 'setInterval', 'requestAnimationFrame', 'requestIdleCallback'];
/** They act on the tab, which outlasts the case. */
const TAB_CONTROLS = ['close', 'moveBy', 'moveTo', 'resizeBy', 'resizeTo'];

/** The page's own origin has no storage. This lasts as long as the page. */
function storage() {
  const items = new Map();
  return {
    getItem: (/** @type {unknown} */ key) => items.get(String(key)) ?? null,
    setItem: (/** @type {unknown} */ key, /** @type {unknown} */ value) => void items.set(String(key), String(value)),
    removeItem: (/** @type {unknown} */ key) => void items.delete(String(key)),
    clear: () => items.clear(),
  };
}

/**
 * A view transition with no animation. A real one holds back the frames that each action waits for, at times for ever.
 * @param {any} [options] The update, or an object that holds it.
 */
function startViewTransition(options) {
  const done = Promise.resolve().then(() => (options?.update ?? options)?.call?.());
  return { updateCallbackDone: done, ready: done, finished: done, skipTransition() {} };
}

/** A template can reach the window, through any element. */
function prepareWindow() {
  const replacements = {
    Object: TemplateObject,
    Reflect: Object.fromEntries(Object.getOwnPropertyNames(Reflect).map((name) => [name, tripwire(`Reflect.${name}`)])),
    localStorage: storage(),
    sessionStorage: storage(),
    scheduler: undefined,
    ...Object.fromEntries(TAB_CONTROLS.map((name) => [name, () => {}])),
    // Whether a timer had run by the time we look would depend on the machine's load.
    ...Object.fromEntries(TIMERS.map((name) => [name, () => 0])),
  };
  for (const [name, value] of Object.entries(replacements)) Object.defineProperty(window, name, { value });
  AbortSignal.timeout = () => new AbortController().signal;
  for (const { prototype } of [Document, Element]) Object.assign(prototype, { startViewTransition });
  // These two belong to the tab, which outlasts the case.
  window.name = '';
  Object.defineProperty(window, 'history', { get: () => gap('window.history') });
  // These would remove the observer's listeners.
  for (const name of ['open', 'write', 'writeln']) Object.assign(Document.prototype, { [name]: tripwire(`document.${name}`) });
}

/** @type {ReturnType<typeof makeScope>} */
let scope;

/** @type {Record<string, (message: any, makers: any) => unknown>} */
const MESSAGES = {
  Mount({ template, data }, makers) {
    prepareWindow();
    scope = makeScope(data, makers);
    const root = document.body;
    root.innerHTML = template;
    hydrate(root, scope.names, scope.options);
  },
  BeforeAction: () => scope.beforeAction(),
  SetSignal: ({ signal, value }) => void scope.names[signal].set(value),
  TakeNotes: () => scope.notes.splice(0),
};

export const answer = guarded((message, makers) => (MESSAGES[message.kind] ?? scope.readings[message.kind])(message, makers));
