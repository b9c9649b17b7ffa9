// The globals beyond the language's own that the engine and its libraries expect. Each entry imports this first.
const realm = /** @type {Record<string, any>} */ (globalThis);

/** Few templates need these, so each is loaded on first use. @param {string} name @param {() => unknown} load */
export function defineLazily(name, load) {
  Object.defineProperty(realm, name, {
    configurable: true,
    get() {
      // The library looks for a native one first.
      delete realm[name];
      return (realm[name] = load());
    },
  });
}

realm.performance = { now: () => 0 };
defineLazily('atob', () => require('core-js-pure/stable/atob.js'));
defineLazily('btoa', () => require('core-js-pure/stable/btoa.js'));
defineLazily('URL', () => require('./url.js').URL);
defineLazily('URLSearchParams', () => require('./url.js').URLSearchParams);
