// Storage in memory, in the page's main world. A document's own origin has none, so nothing outlasts it unless the worker carries it over.

/** @typedef {Record<'localStorage' | 'sessionStorage' | 'cookies', [string, string][]>} Stored */

/** @param {Map<string, string>} items */
function storageOf(items) {
  const members = {
    getItem: (/** @type {unknown} */ key) => items.get(String(key)) ?? null,
    setItem: (/** @type {unknown} */ key, /** @type {unknown} */ value) => void items.set(String(key), String(value)),
    removeItem: (/** @type {unknown} */ key) => void items.delete(String(key)),
    clear: () => items.clear(),
    key: (/** @type {number} */ index) => [...items.keys()][index] ?? null,
    get length() {
      return items.size;
    },
  };
  // Each item is a property too.
  return new Proxy(Object.create(members), {
    get: (target, key) => (key in target ? target[key] : items.get(String(key))),
    set: (_, key, value) => (members.setItem(key, value), true),
    has: (target, key) => key in target || items.has(String(key)),
    deleteProperty: (_, key) => (members.removeItem(key), true),
    ownKeys: () => [...items.keys()],
    getOwnPropertyDescriptor: (_, key) =>
      items.has(String(key)) ? { value: items.get(String(key)), writable: true, enumerable: true, configurable: true } : undefined,
  });
}

/** @param {Map<string, string>} cookies @param {string} text */
function setCookie(cookies, text) {
  const [pair, ...options] = String(text).split(';').map((part) => part.trim());
  const [name, ...value] = pair.split('=');
  const isOver = (/** @type {string} */ option) => /^max-age=(?:0+$|-)/i.test(option) || (/^expires=/i.test(option) && Date.parse(option.slice(8)) <= Date.now());
  if (options.some(isOver)) cookies.delete(name);
  else cookies.set(name, value.join('='));
}

/** @param {Partial<Stored>} stored What the page starts with. @returns {() => Stored} Gives what it holds by then. */
export function provideStorage(stored) {
  const [local, session, cookies] = [stored.localStorage, stored.sessionStorage, stored.cookies].map((items) => new Map(items));
  Object.defineProperties(window, { localStorage: { value: storageOf(local) }, sessionStorage: { value: storageOf(session) } });
  Object.defineProperty(Document.prototype, 'cookie', {
    get: () => Array.from(cookies, (pair) => pair.join('=')).join('; '),
    set(text) {
      setCookie(cookies, text);
    },
  });
  // They would only throw, and an app that looks for them first can do without.
  for (const name of ['indexedDB', 'caches', 'cookieStore']) Reflect.deleteProperty(window, name);
  return () => ({ localStorage: [...local], sessionStorage: [...session], cookies: [...cookies] });
}
