// A window for happy-dom's nodes. Its own costs 10 ms to make and brings a browser that navigates and loads; this has neither.
import * as Internal from 'happy-dom/lib/PropertySymbol.js';
import loaders from 'happy-dom/lib/window/classes.js';
import { dispatchAsBrowsersDo } from './clicks.js';
import { gap, TemplateObject } from './guard.js';
import { REPAIRS } from './repairs.js';

const BUILT_INS = new Set(
  `Array Boolean Date Error Infinity Intl JSON Map Math NaN Number Promise RangeError RegExp Set String SyntaxError TypeError
  console decodeURI decodeURIComponent encodeURI encodeURIComponent isFinite isNaN parseFloat parseInt`.split(/\s+/),
);
// Every snapshot is taken at once, so nothing that these would start could be seen in it.
const WITHOUT_EFFECT = new Set(
  `alert blur cancelAnimationFrame clearInterval clearTimeout fetch focus open print queueMicrotask requestAnimationFrame
  scroll scrollBy scrollTo setInterval setTimeout`.split(/\s+/),
);
// What a browser would answer, and we cannot.
const LACKING = new Set(
  `atob btoa confirm crypto getSelection history localStorage matchMedia navigator prompt sessionStorage
  structuredClone`.split(/\s+/),
);

const realm = /** @type {Record<string, any>} */ (globalThis);
const nothing = () => 0;

/** @param {string} name @returns {any} */
const load = (name) => loaders.get(name)?.();

/** @param {string} name */
function member(name) {
  if (BUILT_INS.has(name)) return realm[name];
  if (WITHOUT_EFFECT.has(name)) return nothing;
  if (LACKING.has(name)) gap(`window.${name}`);
  const found = load(name);
  if (found?.prototype) {
    // The bundle's names are minified, and an element prints as its class's name.
    Object.defineProperty(found, 'name', { value: name });
    found.prototype[Internal.window] = window;
    for (const repair of REPAIRS.get(name) ?? []) repair(found.prototype);
  }
  return found;
}

const EventTarget = load('EventTarget');
dispatchAsBrowsersDo(EventTarget.prototype);
const members = new Proxy(EventTarget.prototype, {
  get(prototype, name, receiver) {
    if (typeof name === 'symbol' || name in prototype) return Reflect.get(prototype, name, receiver);
    const value = member(name);
    Object.defineProperty(window, name, { value, writable: true, configurable: true });
    return value;
  },
});

/** @type {any} */
export const window = new EventTarget();
EventTarget.prototype[Internal.window] = window;
Object.assign(window, {
  window,
  self: window,
  top: window,
  parent: window,
  Object: TemplateObject,
  document: null,
  innerWidth: 1024,
  innerHeight: 768,
  location: Object.freeze({ href: 'http://localhost/', origin: 'http://localhost', protocol: 'http:', pathname: '/' }),
  customElements: { get: () => undefined, [Internal.callbacks]: new Map() },
  getComputedStyle: (/** @type {unknown} */ element) =>
    new window.CSSStyleDeclaration(Internal.illegalConstructor, window, { element, computed: true }),
  [Internal.querySelectorCache]: new Map(),
  [Internal.customElementReactionStack]: { enqueueReaction: nothing },
  [Internal.dispatchError]: nothing,
  [Internal.readyStateManager]: { startTask: nothing, endTask: nothing },
});
Object.setPrototypeOf(window, members);
window.document = new window.HTMLDocument();
window.document[Internal.defaultView] = window;

realm.document = window.document;
realm.Node = window.Node;
