// Makes the date and random numbers the same on every run. This runs in the page's main world.
import { now } from './clock.js';

/** @param {number} loadedAt The date at which the page loaded, in milliseconds. */
export function fixDate(loadedAt) {
  const date = () => loadedAt + now;
  const RealDate = Date;
  RealDate.now = date;
  window.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => String(new RealDate(date())),
    construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [date()], newTarget),
  });
  Performance.prototype.now = () => now;
  Object.defineProperty(Performance.prototype, 'timeOrigin', { get: () => loadedAt });
  Object.defineProperty(Event.prototype, 'timeStamp', { get: () => now });

  const formats = Intl.DateTimeFormat.prototype;
  const { formatToParts } = formats;
  const format = /** @type {() => Function} */ (Object.getOwnPropertyDescriptor(formats, 'format')?.get);
  formats.formatToParts = function (/** @type {any} */ when = date()) {
    return formatToParts.call(this, when);
  };
  Object.defineProperty(formats, 'format', {
    get() {
      return (when = date()) => format.call(this)(when);
    },
  });

  const { Temporal } = /** @type {any} */ (window);
  if (!Temporal) return;
  const instant = () => Temporal.Instant.fromEpochMilliseconds(date());
  const zoned = (zone = 'UTC') => instant().toZonedDateTimeISO(zone);
  Object.assign(Temporal.Now, { instant, zonedDateTimeISO: zoned });
  for (const part of ['DateTime', 'Date', 'Time']) Temporal.Now[`plain${part}ISO`] = (/** @type {string} */ zone) => zoned(zone)[`toPlain${part}`]();
}

/** @param {number} seed */
export function fixRandom(seed) {
  // A linear congruential generator, of which only the high bits are used.
  let state = BigInt(seed);
  const random = () => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return Number(state >> 11n) / 2 ** 53;
  };
  /** @param {number} limit */
  const below = (limit) => Math.floor(random() * limit);
  Math.random = random;
  Object.assign(Crypto.prototype, {
    /** @param {ArrayBufferView} array */
    getRandomValues(array) {
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      bytes.set(bytes.map(() => below(256)));
      return array;
    },
    randomUUID: () => '........-....-4...-8...-............'.replace(/\./g, () => below(16).toString(16)),
  });
}
