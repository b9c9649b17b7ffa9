// Loads each global that a realm gets from core-js.

// The library looks for native ones first, and must not find the getters that load these.
function loadUrls() {
  for (const name of ['URL', 'URLSearchParams']) Reflect.deleteProperty(globalThis, name);
  const both = { URL: require('core-js-pure/stable/url/index.js'), URLSearchParams: require('core-js-pure/stable/url-search-params/index.js') };
  return Object.assign(globalThis, both);
}

/** @type {Record<string, () => unknown>} */
export const LOADERS = {
  atob: () => require('core-js-pure/stable/atob.js'),
  btoa: () => require('core-js-pure/stable/btoa.js'),
  structuredClone: () => require('core-js-pure/stable/structured-clone.js'),
  URL: () => loadUrls().URL,
  URLSearchParams: () => loadUrls().URLSearchParams,
};
