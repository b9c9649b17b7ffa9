// HTML escaping of substituted values.

/** @type {Record<string, string>} */
const ENTITIES = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

/** @param {string} text */
export function escapeText(text) {
  return text.replace(/[&<>]/g, (character) => ENTITIES[character]);
}

/** @param {string} text */
export function escapeAttribute(text) {
  return text.replace(/[&<>"']/g, (character) => ENTITIES[character]);
}
