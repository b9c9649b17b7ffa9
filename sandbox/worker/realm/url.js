// Node's `url` module, for a realm.
// The library looks for native ones first, and must not find the getters that load this module.
for (const name of ['URL', 'URLSearchParams']) Reflect.deleteProperty(globalThis, name);

export const URL = require('core-js-pure/stable/url/index.js');
export const URLSearchParams = require('core-js-pure/stable/url-search-params/index.js');

Object.assign(globalThis, { URL, URLSearchParams });
