// Node's `url` module, for a realm.
// The library looks for a native URL first, and must not find the getter that loads this module.
delete (/** @type {Record<string, unknown>} */ (globalThis).URL);

export const URL = require('core-js-pure/stable/url/index.js');
export const URLSearchParams = require('core-js-pure/stable/url-search-params/index.js');

Object.assign(globalThis, { URL });
