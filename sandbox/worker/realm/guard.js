// The edge of a realm: turns messages into calls, and notices a template that meddles with the built-ins.
//
// Templates cannot assign, so to change or even reach a prototype they must call a reflective function. Each of those
// that a template can reach is replaced by a tripwire. Our own code keeps the real `Object`, which templates cannot name.

const MAX_REPLY_LENGTH = 64 * 2 ** 20;
const HARMLESS = ['keys', 'values', 'entries', 'fromEntries', 'groupBy', 'hasOwn', 'is'];
const ACCESSOR_FUNCTIONS = ['__defineGetter__', '__defineSetter__', '__lookupGetter__', '__lookupSetter__'];

let tampered = '';
let missing = '';

/** @param {string} name */
export const tripwire = (name) => () => {
  tampered ||= name;
  throw new TypeError(`${name} is not for templates`);
};

/**
 * Records that something was needed which this realm lacks. It then gives no answer, even if the error is caught.
 * @param {string} what
 * @returns {never}
 */
export function gap(what) {
  missing ||= what;
  throw new Error(`${what} is not available`);
}

/** `Object` as a template finds it, under the inherited name `constructor`. */
export const TemplateObject = /** @type {any} */ ((/** @type {unknown} */ value) => Object(value));
Object.defineProperty(TemplateObject, 'name', { value: 'Object' });

function setTripwires() {
  const real = /** @type {any} */ (Object);
  for (const name of Object.getOwnPropertyNames(Object)) {
    if (typeof real[name] === 'function') TemplateObject[name] = HARMLESS.includes(name) ? real[name] : tripwire(name);
  }
  real.prototype.constructor = TemplateObject;
  for (const name of ACCESSOR_FUNCTIONS) real.prototype[name] = tripwire(name);
}

/**
 * @param {(message: any, makers: any) => unknown} handle
 * @returns {(text: string, makers?: unknown) => string} `makers` are the case's functions, compiled in this realm.
 */
export function guarded(handle) {
  setTripwires();
  // The bare name `__proto__` is Object.prototype, and a borrowed method such as `push` can write to it.
  const prototypeSize = Reflect.ownKeys(Object.prototype).length;
  return (text, makers) => {
    let outcome;
    try {
      outcome = `"value":${JSON.stringify(handle(JSON.parse(text), makers) ?? null)}`;
      if (outcome.length > MAX_REPLY_LENGTH) outcome = '"thrown":"the output is larger than 4 MiB"';
    } catch (error) {
      outcome = `"thrown":${JSON.stringify(error instanceof Error ? `${error.name}: ${error.message}` : 'an exception')}`;
    }
    if (Reflect.ownKeys(Object.prototype).length !== prototypeSize) tampered ||= 'Object.prototype';
    return `{"tampered":${JSON.stringify(tampered)},"gap":${JSON.stringify(missing)},${outcome}}`;
  };
}
