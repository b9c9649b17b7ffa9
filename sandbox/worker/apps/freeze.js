// Switches off a framework's own writes to the DOM. An app that still works then does not use its framework.
//
// A write is the framework's if its file is on the stack, unless it is there only to hand an event to the app's handler.
// Its effects do not run at all, since what one writes later, after a timer or a promise, has no such stack.

// A loop such as `while (list.firstChild) list.firstChild.remove()` would never end, so after this many each write throws.
const MOST_WRITES = 5000;
// Those that can change or hide a text. To guard every class would take longer than to load the app.
const ELEMENTS = ['', 'Anchor', 'Details', 'Dialog', 'Input', 'Option', 'Output', 'Select', 'Table', 'TableRow', 'TableSection', 'TextArea'];
const CLASSES = [
  ...['Node', 'Element', 'SVGElement', 'CharacterData', 'Text', 'Attr', 'DocumentFragment', 'ShadowRoot', 'DOMTokenList'],
  ...ELEMENTS.map((name) => `HTML${name}Element`),
];
const WRITES =
  /^(?:append|prepend|insert|remove(?!EventListener)|replace|set|toggle|add$|delete|move|before$|after$|normalize$|show|hide|close$|reset$|splitText$)/;

/** The file of each function that led to a call of `callee`, innermost first. @param {Function} callee */
function callers(callee) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { stackTraceLimit: Infinity, prepareStackTrace: (/** @type {Error} */ _, /** @type {unknown} */ frames) => frames });
  /** @type {{stack?: NodeJS.CallSite[]}} */
  const holder = {};
  Error.captureStackTrace(holder, callee);
  const frames = holder.stack ?? [];
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return frames.filter((frame) => !frame.isAsync()).map((frame) => frame.getFileName());
}

export class Freezer {
  /** Whether the writes are off. */
  isOn = false;
  #file;
  #blocked = 0;
  /** Whether a listener of the framework's is running. */
  #inEvent = false;

  /**
   * @param {string} file The framework's address.
   * @param {boolean} knowsEffects Whether each effect passes through `effect`. If not, a handler cannot be told from one.
   */
  constructor(file, knowsEffects) {
    this.#file = file;
    for (const name of CLASSES) this.#guard(Reflect.get(window, name).prototype);
    if (knowsEffects) this.#watchListeners();
  }

  /**
   * @template {Function} F
   * @param {F} make A function of the framework's, such as `effect`, whose callbacks are effects.
   */
  effect(make) {
    /** @type {ProxyHandler<Function>} */
    const unlessOff = { apply: (callback, self, given) => (this.isOn ? undefined : Reflect.apply(callback, self, given)) };
    const guarded = (/** @type {unknown} */ given) => (typeof given === 'function' ? new Proxy(given, unlessOff) : given);
    return new Proxy(make, { apply: (_, self, given) => Reflect.apply(make, self, given.map(guarded)) });
  }

  /** @param {Function} callback @returns {any} */
  #listening(callback) {
    return new Proxy(callback, {
      apply: (_, self, given) => {
        const outer = this.#inEvent;
        this.#inEvent = true;
        try {
          return Reflect.apply(callback, self, given);
        } finally {
          this.#inEvent = outer;
        }
      },
    });
  }

  /** @param {Function} write The one that has just been called. */
  #isOff(write) {
    if (!this.isOn) return false;
    const files = callers(write);
    const isOwn = this.#inEvent ? files[0] === this.#file : files.includes(this.#file);
    if (isOwn && ++this.#blocked > MOST_WRITES) throw new Error('the framework cannot write');
    return isOwn;
  }

  /** @param {object} prototype */
  #guard(prototype) {
    /** @param {Function} real @param {(given: unknown[]) => unknown} instead */
    const unless = (real, instead) => {
      /** @type {ProxyHandler<Function>['apply'] & Function} */
      const apply = (_, self, given) => (this.#isOff(apply) ? instead(given) : Reflect.apply(real, self, given));
      return new Proxy(real, { apply });
    };
    for (const name of Object.getOwnPropertyNames(prototype).filter((name) => !/^(?:on|aria)/.test(name))) {
      const property = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(prototype, name));
      const { get, set, value } = property;
      if (set) Object.assign(property, { set: unless(set, () => {}) });
      // These two take any name, so the framework is handed those of an element that nobody sees.
      if (get && (name === 'style' || name === 'dataset')) Object.assign(property, { get: unless(get, () => get.call(spare(prototype))) });
      if (typeof value === 'function' && WRITES.test(name)) property.value = unless(value, ([node]) => node);
      if (set || property.get !== get || property.value !== value) Object.defineProperty(prototype, name, property);
    }
  }

  #watchListeners() {
    const { addEventListener, removeEventListener } = EventTarget.prototype;
    /** @type {WeakMap<Function, EventListener>} */
    const marked = new WeakMap();
    /** @type {ProxyHandler<Function>['apply'] & Function} */
    const add = (_, target, [type, listener, options]) => {
      if (typeof listener === 'function' && !marked.has(listener) && callers(add)[0] === this.#file) {
        marked.set(listener, this.#listening(listener));
      }
      return addEventListener.call(target, type, marked.get(listener) ?? listener, options);
    };
    Object.assign(EventTarget.prototype, { addEventListener: new Proxy(addEventListener, { apply: add }) });
    EventTarget.prototype.removeEventListener = new Proxy(removeEventListener, {
      apply: (_, target, [type, listener, options]) => removeEventListener.call(target, type, marked.get(listener) ?? listener, options),
    });
  }
}

/** @param {object} prototype */
const spare = (prototype) =>
  prototype === SVGElement.prototype ? document.createElementNS('http://www.w3.org/2000/svg', 'g') : document.createElement('i');
