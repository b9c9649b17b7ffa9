// The isolated world from which a page is read. It shares the page's DOM, and no JavaScript object, with the answer.
import { OUTPUT_BYTES } from '../limits.js';
import { ACTIONS } from '../protocol.js';
import { takeSnapshot } from '../tree/snapshot.js';
import { act, aimAgain, endClick } from './actions.js';
import { describe, focusTarget, valueOf } from './elements.js';
import { find } from './locators.js';
import { nearest } from './nearest.js';
import { afterRealTasks } from './real-tasks.js';
import { AFTER_ANIMATION, BINDING } from './signal.js';
import { focusedElement, own } from './tree.js';

/** @import { Snapshot } from '../protocol.js' */

const WCAG = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa'];
/** A snapshot as JSON is many times its markup. */
const MAX_REPLY_LENGTH = 16 * OUTPUT_BYTES;
const ANY_CHANGE = { subtree: true, childList: true, attributes: true, characterData: true };

/** What the answer is in: the body for a part of a page. @type {HTMLElement | Document} */
let root;
let isApp = false;
/** Whether one has ended since time last passed. */
let hasAnimationEnded = false;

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

/** A browser moves the focus and fires `close` or `toggle` only with a frame. @returns {Promise<boolean>} Whether the page changed in it. */
async function nextFrame() {
  let changed = false;
  const watcher = new MutationObserver(() => (changed = true));
  watcher.observe(document, ANY_CHANGE);
  stopAnimations();
  Reflect.get(window, BINDING)('frame');
  await new Promise((done) => requestAnimationFrame(() => afterRealTasks(done)));
  watcher.disconnect();
  return stopAnimations() || changed;
}

/** An app's code is no part of what it shows. @param {Snapshot[]} nodes @returns {Snapshot[]} */
const withoutScripts = (nodes) =>
  nodes.flatMap((node) => {
    if (typeof node === 'string' || 'comment' in node) return /** @type {Snapshot} */ (node);
    return node.tag === 'script' ? [] : { ...node, children: withoutScripts(node.children) };
  });

function guardDocument() {
  // A refresh waits on a real timer, which starts once the page has loaded.
  const stopRefresh = () => document.readyState === 'complete' && document.querySelector('meta[http-equiv=refresh i]') && stop();
  new MutationObserver(stopRefresh).observe(document, { subtree: true, childList: true, attributeFilter: ['http-equiv', 'content'] });
  addEventListener('load', stopRefresh);
  // No picture or style sheet loads here, though it would in the real page. So the answer hears of neither success nor failure.
  const silence = (/** @type {Event} */ event) => event.isTrusted && !(event.target instanceof HTMLScriptElement) && event.stopImmediatePropagation();
  for (const type of ['load', 'error']) document.addEventListener(type, silence, true);
  for (const type of ['transitionend', 'animationend']) addEventListener(type, () => (hasAnimationEnded = true), true);
  // The clipboard outlasts the page.
  addEventListener('paste', (event) => (event.preventDefault(), event.stopImmediatePropagation()), true);
}

/** Fills the document, which the main world has opened, and waits until its scripts have run. @param {string} html */
function write(html) {
  return new Promise((done) => {
    addEventListener('readystatechange', () => document.readyState === 'complete' && setTimeout(done), true);
    document.write(html);
    document.close();
  });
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
  const { violations } = await axe.run(/** @type {Element} */ (isApp ? document.body : root), options);
  return violations.map(({ id, help, nodes }) => ({ rule: id, help, elements: nodes.slice(0, 3).map(({ html }) => html.slice(0, 200)) }));
}

/** @type {Record<string, (request: any, matches: Element[]) => unknown>} */
const MESSAGES = {
  Start({ html }) {
    isApp = html !== undefined;
    root = isApp ? document : document.body;
    guardDocument();
    return isApp && write(html);
  },
  Show({ html, whole }) {
    if (whole) {
      document.documentElement.replaceWith(new DOMParser().parseFromString(html, 'text/html').documentElement);
      root = document;
    } else root.append(Object.assign(document.createElement('template'), { innerHTML: html }).content);
    stopAnimations();
  },
  /** Once a frame has changed nothing, lets `ms` pass. If nothing is due in that time, the page is at rest and is read. */
  async Rest({ ms, signal, readings, force }) {
    endClick();
    if ((await nextFrame()) && !force) return { isChanging: true };
    const detail = ms === 0 && hasAnimationEnded ? AFTER_ANIMATION : ms;
    hasAnimationEnded = false;
    if (!dispatchEvent(new CustomEvent(signal, { detail, cancelable: true }))) return {};
    const snapshot = isApp ? withoutScripts(takeSnapshot(document.body ?? document, [], own)) : takeSnapshot(root, [], own);
    return { snapshot, values: readings.map(valueFor) };
  },
  Read: ({ readings }) => readings.map(valueFor),
  AimAgain() {
    // The press may have started a transition, and the target must not move between the aim and the release.
    stopAnimations();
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
  FindNearest: ({ selector }, matches) => (matches.length ? '' : nearest(selector, root)),
  ReadValues: ({ withHidden }, matches) => matches.filter((match) => withHidden || !own(match).matches('input[type=hidden]')).map(valueOf),
  ReadFocus(_, matches) {
    const active = focusedElement() === document.body ? null : focusedElement();
    return { matches: matches.length, focused: matches.some((match) => match === active || focusTarget(match) === active), active: active && describe(active) };
  },
  ReadStyles: ({ name, value }, matches) => ({
    values: matches.map((match) => getComputedStyle(match).getPropertyValue(name)),
    wanted: asComputed(name, value),
    known: CSS.supports(name, 'initial'),
  }),
  FindViolations: ({ rules }) => findViolations(rules),
};

/** @param {import('../protocol.js').Request} request @returns {unknown} */
function valueFor(request) {
  const { kind, selector } = request;
  const matches = selector ? find(selector, root) : [];
  if (!selector || !ACTIONS.has(kind)) return MESSAGES[kind](request, matches);
  return matches.length ? act(matches, request) : { obstacle: { reason: 'missing', detail: nearest(selector, root) } };
}

/** @param {string} message @returns {Promise<string>} */
export async function answer(message) {
  try {
    const reply = JSON.stringify({ value: await valueFor(JSON.parse(message)) });
    return reply.length > MAX_REPLY_LENGTH ? '{"tooLarge":"the output is larger than 4 MiB"}' : reply;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return JSON.stringify({ tooLarge: `it is too large or too deeply nested (${error.message})` });
  }
}
