// What a value becomes in text or in an attribute, on the server and the client alike.

const RAW = Symbol('raw');

/** @typedef {{[RAW]: true, value: string}} Raw */

const URL_ATTRIBUTE = /^(?:href|src|action|formaction|data|poster|xlink:href|ping|background|srcdoc|codebase)$/i;
const UNSAFE_SCHEME = /^(?:javascript|vbscript|data|blob|file):/i;
const IGNORED_IN_URL = /[^!-~\xa1-\uffff]/g;

/**
 * Marks trusted markup, which a text interpolation inserts unescaped.
 * @param {unknown} value
 * @returns {Raw}
 */
export function raw(value) {
  return { [RAW]: true, value: print(value) };
}

/**
 * @param {any} value
 * @returns {value is Raw}
 */
export function isRaw(value) {
  return value?.[RAW] === true;
}

/** @param {unknown} value */
export function print(value) {
  return String(value ?? '');
}

/**
 * The text of a `:name` binding, or null for no attribute.
 * @param {unknown} value
 */
export function attributeText(value) {
  if (value === false || value == null) return null;
  return isRaw(value) ? value.value : String(value);
}

/**
 * The static classes, then the bound ones, or null for no attribute.
 * @param {string | null} fixed
 * @param {string | null} bound
 */
export function mergeClasses(fixed, bound) {
  return `${fixed?.trim() ?? ''} ${bound?.trim() ?? ''}`.trim() || null;
}

/**
 * @param {string} name
 * @param {string} text
 */
export function isUnsafeUrl(name, text) {
  return URL_ATTRIBUTE.test(name) && UNSAFE_SCHEME.test(text.replace(IGNORED_IN_URL, ''));
}
