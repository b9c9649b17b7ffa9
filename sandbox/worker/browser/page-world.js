// What every page's main world starts with, whatever the answer: our end of the binding, the clock, storage, and stand-ins for
// whatever would reach the tab, which outlasts the page.
import { OUTPUT_BYTES } from '../limits.js';
import { AFTER_ANIMATION } from './signal.js';
import { hurryFrames, pass, replaceTimers } from './clock.js';
import { fixDate, fixRandom } from './fixed-values.js';
import { provideStorage } from './storage.js';

/**
 * What a page starts with.
 * @typedef {object} Setup
 * @property {string} policy
 * @property {string} signal The type of the event by which the observer lets time pass.
 * @property {boolean} written Whether the observer will write a document in place of the empty one.
 * @property {{date: number, seed: number} | null} fixed
 * @property {{url?: string, stored?: import('./storage.js').Stored}} kept What the page left when it was reloaded.
 */

const { parse, stringify } = JSON;
const { apply } = Reflect;
const { preventDefault, stopImmediatePropagation } = Event.prototype;
const detailOf = /** @type {() => number} */ (Object.getOwnPropertyDescriptor(CustomEvent.prototype, 'detail')?.get);
const TAB_CONTROLS = ['close', 'stop', 'print', 'alert', 'moveBy', 'moveTo', 'resizeBy', 'resizeTo'];
const nothing = () => {};

/**
 * A view transition with no animation. A real one holds back the frames that each action waits for, at times for ever.
 * @param {any} [options] The update, or an object that holds it.
 */
function startViewTransition(options) {
  const done = Promise.resolve().then(() => (options?.update ?? options)?.call?.());
  return { updateCallbackDone: done, ready: done, finished: done, skipTransition() {} };
}

function replaceTab() {
  Object.assign(window, Object.fromEntries(TAB_CONTROLS.map((name) => [name, nothing])), { name: '', confirm: () => true, prompt: () => '' });
  for (const name of Object.keys(console)) if (typeof Reflect.get(console, name) === 'function') Reflect.set(console, name, nothing);
  for (const { prototype } of [Document, Element]) Object.assign(prototype, { startViewTransition });
  // These would remove the observer's listeners.
  for (const name of ['open', 'write', 'writeln']) {
    Reflect.set(Document.prototype, name, () => {
      throw new Error(`document.${name} is not available`);
    });
  }
  // The real ones reject here, though they would work for a user.
  let copied = '';
  Object.assign(Clipboard.prototype, { writeText: async (text = '') => void (copied = String(text)), readText: async () => copied, write: async () => {} });
  HTMLMediaElement.prototype.play = async () => {};
}

/** A policy stays in force once its element has gone. @param {string} policy */
function enforce(policy) {
  document.head.appendChild(Object.assign(document.createElement('meta'), { httpEquiv: 'Content-Security-Policy', content: policy })).remove();
}

/**
 * The worker's handle on the main world.
 * @param {(text: string) => void} binding The first character of each text says what it is, as `page.js` reads it.
 */
export function answer(binding) {
  /** @type {(message: unknown, extra: unknown) => unknown} */
  let siteAnswer;
  /** @type {ReturnType<typeof provideStorage>} */
  let readStorage;
  let atRest = nothing;
  let room = OUTPUT_BYTES;

  /** @param {string} text */
  function send(text) {
    if (room < 0) return;
    // Even an empty one takes the worker's time.
    room -= text.length + 64;
    binding(room < 0 ? '!the output is larger than 4 MiB' : `m${text}`);
  }

  /** @param {number} ms @returns {boolean} Whether anything is due. */
  function letPass(ms) {
    const isBusy = pass(ms, (failure) => binding(failure ? `!${failure}` : 't'));
    if (isBusy) binding('b');
    return isBusy;
  }

  /** @param {Event} event */
  function onSignal(event) {
    apply(stopImmediatePropagation, event, []);
    const ms = apply(detailOf, event, []);
    // What follows an animation, such as the second half of a swap, often starts a frame or two after its end.
    if (ms === AFTER_ANIMATION) hurryFrames(2);
    if (ms !== null && letPass(ms === AFTER_ANIMATION ? 0 : ms)) apply(preventDefault, event, []);
    else atRest();
  }

  return {
    /** @param {string} setup */
    start(setup) {
      const { policy, signal, written, fixed, kept } = /** @type {Setup} */ (parse(setup));
      enforce(policy);
      // This removes every listener, so it comes before any is added.
      if (written) document.open();
      addEventListener(signal, onSignal);
      if (history.state !== null || (kept.url ?? location.href) !== location.href) history.replaceState(null, '', kept.url);
      replaceTab();
      replaceTimers();
      readStorage = provideStorage(kept.stored ?? {});
      if (!fixed) return;
      fixDate(fixed.date);
      fixRandom(fixed.seed);
    },
    /** @param {(send: (text: string) => void, onRest: (listener: () => void) => void) => typeof siteAnswer} script */
    run: (script) => void (siteAnswer = script(send, (listener) => (atRest = listener))),
    /** @param {string} message @param {unknown} extra */
    tell: (message, extra) => siteAnswer(parse(message), extra),
    /** Runs what is waiting for the next frame, or for no time at all. */
    redraw: () => (hurryFrames(), letPass(0)),
    /** The real events come too late for what a page then stores to be carried over. */
    leave() {
      window.dispatchEvent(new Event('beforeunload', { cancelable: true }));
      window.dispatchEvent(new PageTransitionEvent('pagehide'));
      Object.defineProperties(document, { visibilityState: { value: 'hidden' }, hidden: { value: true } });
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true }));
      window.dispatchEvent(new Event('unload'));
      return stringify({ url: location.href, stored: readStorage() });
    },
  };
}
