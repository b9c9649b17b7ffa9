// A window for happy-dom's nodes. Its own costs 10 ms to make and brings a browser that navigates and loads; this has neither.
import * as Internal from 'happy-dom/lib/PropertySymbol.js';
import loaders from 'happy-dom/lib/window/classes.js';

const realm = /** @type {Record<string, any>} */ (globalThis);
const nothing = () => 0;

/** @param {string} name @returns {any} */
const load = (name) => loaders.get(name)?.();

/** No template reaches this window, so it has only what happy-dom itself asks for. @param {string} name */
function member(name) {
  const found = load(name);
  if (found?.prototype) found.prototype[Internal.window] = window;
  return found ?? realm[name];
}

const EventTarget = load('EventTarget');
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
  document: null,
  location: Object.freeze({ href: 'http://localhost/' }),
  customElements: { get: () => undefined, [Internal.callbacks]: new Map() },
  [Internal.querySelectorCache]: new Map(),
  [Internal.customElementReactionStack]: { enqueueReaction: nothing },
  [Internal.dispatchError]: nothing,
  [Internal.readyStateManager]: { startTask: nothing, endTask: nothing },
});
Object.setPrototypeOf(window, members);
window.document = new window.HTMLDocument();
window.document[Internal.defaultView] = window;

// happy-dom takes `:class` for `class` with a prefix, and reads of `class` then go stale.
const { createAttribute } = window.HTMLDocument.prototype;
window.HTMLDocument.prototype.createAttribute = function (/** @type {string} */ name) {
  return Object.assign(createAttribute.call(this, name), { [Internal.localName]: name, [Internal.prefix]: null });
};

realm.document = window.document;
realm.Node = window.Node;
