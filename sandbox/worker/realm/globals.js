// The globals beyond the language's own that the engine and its libraries expect. Each entry imports this first.
const realm = /** @type {Record<string, any>} */ (globalThis);

realm.performance = { now: () => 0 };

// Only entity tables need it, and few templates need those.
realm.atob = (/** @type {string} */ text) => {
  delete realm.atob;
  realm.atob = require('core-js-pure/stable/atob.js');
  return realm.atob(text);
};
