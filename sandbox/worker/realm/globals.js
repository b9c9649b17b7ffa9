// The globals beyond the language's own that the engine and its libraries expect. Each entry imports this first.
const realm = /** @type {Record<string, any>} */ (globalThis);

/** Few templates need these, so each is loaded on first use. @param {string} name One that polyfills.js has. */
export function defineLazily(name) {
  Object.defineProperty(realm, name, {
    configurable: true,
    get() {
      // The library looks for a native one first.
      delete realm[name];
      return (realm[name] = require('./polyfills.js').LOADERS[name]());
    },
  });
}

realm.performance = { now: () => 0 };
for (const name of ['atob', 'btoa', 'URL', 'URLSearchParams']) defineLazily(name);
