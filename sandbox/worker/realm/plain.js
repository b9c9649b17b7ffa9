// Turns what a signal holds, or a handler was given, into data that can leave its realm.

const MAX_DEPTH = 100;

/**
 * A value as JSON data. What JSON lacks is spelt out, so that it cannot pass for null.
 * @param {any} value
 * @returns {unknown}
 */
export function plain(value, depth = 0) {
  if (value === null || ['string', 'boolean'].includes(typeof value) || Number.isFinite(value)) return value;
  if (typeof value === 'function') return '[function]';
  if (typeof value !== 'object') return `[${String(value)}]`;
  if (depth > MAX_DEPTH) throw new RangeError('a value is nested too deeply');
  if (Array.isArray(value)) return Array.from(value, (item) => plain(item, depth + 1));
  if (Object.getPrototypeOf(value) !== Object.prototype && Object.getPrototypeOf(value) !== null) {
    return 'preventDefault' in value ? '$event' : 'nodeType' in value ? '$el' : '[object]';
  }
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item, depth + 1)]));
}
