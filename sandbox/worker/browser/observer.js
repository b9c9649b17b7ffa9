// The isolated world from which a page is read. It shares the page's DOM, and no JavaScript object, with the template.
import { OUTPUT_BYTES } from '../limits.js';
import { ACTIONS } from '../protocol.js';
import { takeSnapshot } from '../tree/snapshot.js';
import { act, aimAgain, endClick } from './actions.js';
import { describe, focusTarget, own } from './elements.js';

const WCAG = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa'];
const MAX_SETTLE_FRAMES = 10;
/** A snapshot as JSON is many times its markup. */
const MAX_REPLY_LENGTH = 16 * OUTPUT_BYTES;

let isWholeDocument = false;
/** What the template is in. */
const root = () => (isWholeDocument ? document : body);
/** @type {HTMLElement} */
let body;
/** The elements that Playwright has found for the next request. @type {Element[]} */
const handedOver = [];

/** How far an animation has got depends on the clock. So it is ended, or held at its start if it has no end. */
function stopAnimations() {
  const running = document.getAnimations().filter(({ playState }) => playState === 'running');
  for (const animation of running) {
    if (animation.playbackRate && animation.effect?.getComputedTiming().endTime !== Infinity) animation.finish();
    else {
      animation.pause();
      animation.currentTime = 0;
    }
  }
  return running.length > 0;
}

/** Waits for a frame in which nothing changes. A browser moves the focus and fires `close` or `toggle` a moment late. */
async function settle() {
  let changed = true;
  const watcher = new MutationObserver(() => (changed = true));
  watcher.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  stopAnimations();
  for (let frames = 0; changed && frames < MAX_SETTLE_FRAMES; frames++) {
    changed = false;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    changed = stopAnimations() || changed;
  }
  watcher.disconnect();
}

/** @param {any} element */
function valueOf(element) {
  if (element instanceof HTMLInputElement && ['checkbox', 'radio'].includes(element.type)) return element.checked;
  if (element instanceof HTMLSelectElement && element.multiple) return Array.from(element.selectedOptions, ({ value }) => value);
  return own(element).value === undefined || element instanceof HTMLLIElement ? null : String(element.value);
}

/**
 * A value as a computed style spells it. One that depends on its element, or is no value of that property, stays as it is.
 * @param {string} name
 * @param {string} value
 */
function asComputed(name, value) {
  if (name.startsWith('--') || !CSS.supports(name, value) || /var\(|currentcolor|inherit|unset|revert/i.test(value)) return value;
  // No rule of the template's reaches into a shadow root.
  const host = document.documentElement.appendChild(document.createElement('div'));
  host.style.cssText = 'all: initial !important; display: none !important';
  const sample = host.attachShadow({ mode: 'closed' }).appendChild(document.createElement('div'));
  // A line without a style has no width.
  if (name.endsWith('-width')) sample.style.cssText = 'border-style: solid; outline-style: solid; column-rule-style: solid';
  sample.style.setProperty(name, value);
  const computed = getComputedStyle(sample).getPropertyValue(name);
  host.remove();
  // What needs a box, such as a transform, comes out as `none` on an element that has no box.
  return computed === 'none' ? value : computed;
}

/** @param {string[] | null} rules */
async function findViolations(rules) {
  /** @type {typeof import('axe-core')} */
  const axe = /** @type {any} */ (globalThis).axe;
  /** @type {import('axe-core').RunOptions} */
  const options = { runOnly: rules ? { type: 'rule', values: rules } : { type: 'tag', values: WCAG }, iframes: false, preload: false, selectors: false, resultTypes: ['violations'] };
  // Given only the body, axe leaves out its rules about a whole page, which no template could meet.
  const { violations } = await axe.run(/** @type {Element} */ (root()), options);
  return violations.map(({ id, help, nodes }) => ({ rule: id, help, elements: nodes.slice(0, 3).map(({ html }) => html.slice(0, 200)) }));
}

/** @type {Record<string, (request: any, matches: Element[]) => unknown>} */
const MESSAGES = {
  Start({ secret }) {
    addEventListener('DOMContentLoaded', () => (body ??= document.body));
    // A refresh waits on a timer, and no timer runs.
    const stopRefresh = () => document.querySelector('meta[http-equiv]') && stop();
    new MutationObserver(stopRefresh).observe(document, { subtree: true, childList: true, attributeFilter: ['http-equiv', 'content'] });
    addEventListener(secret, ({ target }) => handedOver.push(/** @type {Element} */ (target)), true);
    // Nothing loads here, though it would in the real page. So the template hears of neither success nor failure.
    for (const type of ['load', 'error']) document.addEventListener(type, (event) => event.isTrusted && event.stopImmediatePropagation(), true);
    // The clipboard outlasts the case.
    addEventListener('paste', (event) => (event.preventDefault(), event.stopImmediatePropagation()), true);
  },
  async Show({ html, whole }) {
    if (whole) {
      document.documentElement.replaceWith(new DOMParser().parseFromString(html, 'text/html').documentElement);
      isWholeDocument = true;
    } else body.append(Object.assign(document.createElement('template'), { innerHTML: html }).content);
    stopAnimations();
  },
  async Settle() {
    endClick();
    await settle();
    return takeSnapshot(root(), [], own);
  },
  async AimAgain() {
    // The press may have started a transition, and the target must not move between the aim and the release.
    if (stopAnimations()) await settle();
    return aimAgain();
  },
  MeasureContent() {
    const range = document.createRange();
    range.selectNodeContents(document.body ?? document);
    const boxes = [range, ...document.querySelectorAll('dialog[open]')].map((part) => part.getBoundingClientRect());
    const bottom = boxes.reduce((lowest, box) => Math.max(lowest, box.bottom), 0);
    return { x: scrollX, y: scrollY, width: innerWidth, height: Math.min(innerHeight, Math.max(96, Math.ceil(bottom) + 8)) };
  },
  Select: ({ visible }, matches) => matches.map((match) => describe(match, visible ?? true)),
  ReadValues: (_, matches) => matches.map(valueOf),
  ReadFocus(_, matches) {
    const active = document.activeElement === document.body ? null : document.activeElement;
    return { matches: matches.length, focused: matches.some((match) => match === active || focusTarget(match) === active), active: active && describe(active) };
  },
  ReadStyles: ({ name, value }, matches) => ({
    values: matches.map((match) => getComputedStyle(match).getPropertyValue(name)),
    wanted: asComputed(name, value),
    known: CSS.supports(name, 'initial'),
  }),
  FindViolations: ({ rules }) => findViolations(rules),
};

/** @param {{kind: string, css?: string}} request @returns {Promise<string>} */
export async function answer(request) {
  const matches = request.css === undefined ? handedOver.splice(0) : [...root().querySelectorAll(request.css)];
  try {
    const value = ACTIONS.has(request.kind) ? act(matches, request) : await MESSAGES[request.kind](request, matches);
    const reply = JSON.stringify({ value });
    return reply.length > MAX_REPLY_LENGTH ? '{"tooLarge":"the output is larger than 4 MiB"}' : reply;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return JSON.stringify({ tooLarge: `it is too large or too deeply nested (${error.message})` });
  }
}
