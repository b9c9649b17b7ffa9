// Pages in Chromium. The template has the page's main world. What we read of the DOM, we read from an isolated one.
import { Failure } from '../limits.js';
import { SCOPE_READINGS } from '../protocol.js';
import { makersSource, readBundle, readReply } from '../realms.js';
import { WHOLE_DOCUMENT } from '../tree/parse.js';
import { readSelector } from '../tree/selectors.js';
import { Chromium, SECRET } from './chromium.js';

/** @import { Change, Dom, Obstacle, Request } from '../protocol.js' */

// A name declared so is no property of the window, so no template finds it. Our code keeps the real Object and Reflect.
const SCRIPTS = {
  observer: `const answer = ${readBundle('observer.js')}; answer(${JSON.stringify({ kind: 'Start', secret: SECRET })})`,
  template: `const { Object, Reflect } = globalThis; const answer = ${readBundle('template-world.js')}`,
};
const HARMLESS_SCHEME = /^(?!about:|blob:|data:)/;

class BrowserPage {
  #chromium;
  #world;
  #hasAxe = false;
  #lastAction = '';

  /** @param {Chromium} chromium @param {number} world */
  constructor(chromium, world) {
    this.#chromium = chromium;
    this.#world = world;
  }

  /** If the template has left the page, that is the failure, whatever else went wrong. @param {string} expression @param {number} [world] */
  async #evaluate(expression, world) {
    try {
      return await this.#chromium.evaluate(expression, world);
    } finally {
      this.#checkStillHere();
    }
  }

  /** @param {Request} message @returns {Promise<any>} */
  async observe(message) {
    const { value, tooLarge } = JSON.parse(await this.#evaluate(`answer(${JSON.stringify(message)})`, this.#world));
    if (tooLarge) throw new Failure(tooLarge);
    return value;
  }

  /** @param {Request} message @param {string} makers */
  async #tell(message, makers = 'undefined') {
    const expression = `answer(${JSON.stringify(JSON.stringify(message))}, ${makers})`;
    return readReply(await this.#evaluate(expression));
  }

  /** A link to another page goes nowhere, and a submit is judged with its action. Any other way out ends the case. */
  #checkStillHere() {
    const leaves = (/** @type {{reason: string, url: string}} */ { reason, url }) =>
      !HARMLESS_SCHEME.test(url) || !(reason === 'anchorClick' || reason.startsWith('formSubmission'));
    if (this.#chromium.navigations.some(leaves)) throw new Failure('the template left the page');
  }

  /** @param {string} template @param {import('../realm/scope.js').Data} data */
  async mount(template, data) {
    await this.#tell({ kind: 'Mount', template, data }, makersSource(data.functions));
    return this.#settle();
  }

  /** @returns {Promise<Change>} */
  async #settle() {
    const snapshot = await this.observe({ kind: 'Settle' });
    return { snapshot, notes: await this.#tell({ kind: 'TakeNotes' }) };
  }

  /** The request as the observer takes it, which has the elements by then unless CSS finds them. @param {Request} request */
  async #locate({ selector, ...request }) {
    if (typeof selector === 'string') return { ...request, css: readSelector(selector).css };
    if (selector) await this.#chromium.handOver(selector);
    return request;
  }

  /** @param {Request} request */
  async read(request) {
    if (SCOPE_READINGS.has(request.kind)) return this.#tell(request);
    if (request.kind === 'FindViolations' && !this.#hasAxe) {
      await this.#chromium.evaluate(`${readBundle('axe.js')}\n;null`, this.#world);
      this.#hasAxe = true;
    }
    return this.observe(await this.#locate(request));
  }

  /** @param {Request} request @returns {Promise<Change>} */
  async act(request) {
    this.#chromium.navigations = [];
    if (!this.#lastAction) await this.#tell({ kind: 'BeforeAction' });
    const { obstacle = null, reloads, target } = await this.#perform(request);
    this.#lastAction = request.kind;
    const change = await this.#settle();
    const submitted = reloads || this.#chromium.navigations.some(({ reason }) => reason.startsWith('formSubmission'));
    return { ...change, obstacle: obstacle ?? (submitted && !request.navigates ? { reason: 'reloads', detail: target ?? '' } : null) };
  }

  /**
   * The observer finds the target and does what a script can. It then says what is left for the mouse or the keyboard.
   * @param {Request} request
   * @returns {Promise<{obstacle?: Obstacle | null, reloads?: boolean, target?: string}>}
   */
  async #perform(request) {
    const { kind, selector, key, value } = request;
    if (kind === 'SetSignal') return (await this.#tell(request)) ?? {};
    const outcome = selector ? await this.observe({ ...(await this.#locate(request)), afterKey: this.#lastAction === 'Press' }) : { keys: true };
    if (outcome.keys) await (kind === 'Press' ? this.#chromium.keyboard.press(key) : this.#chromium.keyboard.type(value));
    if (outcome.point) {
      await this.#chromium.mouse('mousePressed', outcome.point);
      // A message that appears when a field loses the focus may have moved the target. A user would follow it.
      await this.#chromium.mouse('mouseReleased', (await this.observe({ kind: 'AimAgain' })) ?? outcome.point);
    }
    return outcome;
  }
}

/** @type {Chromium} */
let chromium;
/** @type {BrowserPage} */
let current;
let isUsed = true;

/** Ends the page that is open, if a template has been in it. */
async function clear() {
  if (!isUsed) return;
  chromium ??= await Chromium.launch(SCRIPTS);
  current = new BrowserPage(chromium, await chromium.openDocument());
  isUsed = false;
}

async function open() {
  await clear();
  isUsed = true;
  return current;
}

/** @type {Dom} */
export const dom = {
  name: 'browser',
  admit() {},
  async show(html) {
    const page = await open();
    await page.observe({ kind: 'Show', html, whole: WHOLE_DOCUMENT.test(html) });
    return page;
  },
  async mount(template, data) {
    const page = await open();
    return { page, ...(await page.mount(template, data)) };
  },
  screenshot: async () => chromium.screenshot(await current.observe({ kind: 'MeasureContent' })),
  clear,
};
