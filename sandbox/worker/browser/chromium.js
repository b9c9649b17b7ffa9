// One Chromium with one tab, in which each case gets a new document. Playwright drives it.
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { HEAP_MEGABYTES } from '../limits.js';

/** @import { Locator } from '../protocol.js' */

const ADDRESS = 'https://case.invalid/';
const OBSERVER_WORLD = 'observer';
const VIEWPORT = { width: 1024, height: 768 };
const FLAGS = [
  '--no-zygote',
  '--disable-gpu',
  // Documents follow one another in one process, as realms do in the worker.
  '--disable-site-isolation-trials',
  // Without RenderDocument, a new document keeps the frame's compositor, which saves a quarter of a case's time.
  // This replaces Playwright's own list, so it repeats what matters here.
  '--disable-features=RenderDocument,PaintHolding,SpareRendererForSitePerProcess,AvoidUnnecessaryBeforeUnloadCheckSync,MediaRouter,OptimizationHints',
  `--js-flags=--max-old-space-size=${HEAP_MEGABYTES}`,
  // Each action waits for a frame.
  '--disable-frame-rate-limit',
  // A page that was still moving after a key such as End would take the next click somewhere else.
  '--disable-smooth-scrolling',
];
// The sandbox directive gives each document an origin of its own, which no other document or frame shares.
// No script of the page's runs, no code is compiled from a string, and nothing loads.
const POLICY = "sandbox allow-scripts allow-forms allow-modals; default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const EMPTY_DOCUMENT = {
  responseCode: 200,
  responseHeaders: [
    { name: 'Content-Type', value: 'text/html; charset=utf-8' },
    { name: 'Content-Security-Policy', value: POLICY },
  ],
  body: btoa('<!doctype html>'),
};

/** The type of the event by which Playwright's world hands elements to the observer's. No template can know it. */
export const SECRET = randomUUID();

export class Chromium {
  /** The navigations that the document has asked for, of which none is made. @type {{reason: string, url: string}[]} */
  navigations = [];
  #isOpening = false;
  #frameId = '';
  #mouseIsIn = false;
  #tab;
  #session;

  /** @param {{observer: string, template: string}} scripts What each document's two worlds start with. */
  static async launch(scripts) {
    /** @type {typeof import('playwright-core')} */
    const { chromium, selectors } = createRequire(__filename)('./playwright/index.js');
    // Every wait ends when its work does. The supervisor's limits are on CPU time, which the machine's load does not change.
    const browser = await chromium.launch({ executablePath: process.env.BNEVALS_CHROMIUM, args: FLAGS, timeout: 0, handleSIGINT: false, handleSIGTERM: false, handleSIGHUP: false });
    const handOver = '{ queryAll: (element, type) => (EventTarget.prototype.dispatchEvent.call(element, new Event(type)), []) }';
    await selectors.register('hand-over', `(${handOver})`, { contentScript: true });
    const context = await browser.newContext({ viewport: VIEWPORT, locale: 'en-US', timezoneId: 'UTC', acceptDownloads: false });
    context.setDefaultTimeout(0);
    const tab = await context.newPage();
    // The host then tries the job again in a fresh sandbox, and so learns whether the template was the cause.
    browser.on('disconnected', () => process.exit(1));
    tab.on('crash', () => process.exit(1));
    tab.on('dialog', (dialog) => dialog.accept());
    const launched = new Chromium(tab, await context.newCDPSession(tab));
    await launched.#watchNavigation();
    await launched.#session.send('Page.addScriptToEvaluateOnNewDocument', { source: scripts.observer, worldName: OBSERVER_WORLD });
    await launched.#session.send('Page.addScriptToEvaluateOnNewDocument', { source: scripts.template });
    return launched;
  }

  /** @param {import('playwright-core').Page} tab @param {import('playwright-core').CDPSession} session */
  constructor(tab, session) {
    this.#tab = tab;
    this.#session = session;
  }

  get keyboard() {
    return this.#tab.keyboard;
  }

  async #watchNavigation() {
    this.#session.on('Fetch.requestPaused', ({ requestId, request }) => {
      // A browser stays where it is on a 204.
      const reply = this.#isOpening && request.url === ADDRESS ? EMPTY_DOCUMENT : { responseCode: 204 };
      if (reply === EMPTY_DOCUMENT) this.#isOpening = false;
      this.#session.send('Fetch.fulfillRequest', { requestId, ...reply });
    });
    this.#session.on('Page.frameRequestedNavigation', (asked) => {
      const staysHere = asked.reason === 'scriptInitiated' && asked.url.startsWith(`${ADDRESS}#`);
      // Chromium takes a broken address, such as `https://`, for the empty page, which it opens without a request.
      const url = URL.canParse(asked.url) ? asked.url : 'about:blank';
      if (asked.frameId === this.#frameId && !staysHere) this.navigations.push({ reason: asked.reason, url });
    });
    await Promise.all([this.#session.send('Fetch.enable'), this.#session.send('Page.enable')]);
    this.#frameId = (await this.#session.send('Page.getFrameTree')).frameTree.frame.id;
  }

  /** Replaces the document with an empty one. @returns {Promise<number>} The observer's world in it. */
  async openDocument() {
    // Where one case left the mouse, the next would find an element hovered.
    if (this.#mouseIsIn) await this.#session.send('Input.dispatchMouseEvent', { type: 'mouseMoved', x: -1, y: -1 });
    this.#mouseIsIn = false;
    this.#isOpening = true;
    await this.#tab.goto(ADDRESS, { waitUntil: 'domcontentloaded' });
    this.navigations = [];
    return (await this.#session.send('Page.createIsolatedWorld', { frameId: this.#frameId, worldName: OBSERVER_WORLD })).executionContextId;
  }

  /**
   * Playwright's own `evaluate` runs only in the template's world, and lets code be compiled from strings meanwhile.
   * @param {string} expression
   * @param {number} [contextId] An isolated world. Without one, the template's.
   */
  async evaluate(expression, contextId) {
    const options = { expression, contextId, returnByValue: true, awaitPromise: contextId !== undefined, allowUnsafeEvalBlockedByCSP: false };
    const { result, exceptionDetails } = await this.#session.send('Runtime.evaluate', options);
    if (exceptionDetails) throw new Error(`in the browser: ${exceptionDetails.exception?.description ?? exceptionDetails.text}`);
    return result.value;
  }

  /** Has Playwright hand the observer each element that it finds. @param {Exclude<Locator, string>} locator */
  async handOver(locator) {
    const exact = true;
    let found;
    if ('role' in locator) found = this.#tab.getByRole(/** @type {any} */ (locator.role), { name: locator.name ?? undefined, exact });
    else found = 'label' in locator ? this.#labelled(locator.label) : this.#tab.getByText(locator.text, { exact });
    await found.locator(`hand-over=${SECRET}`).count();
  }

  /**
   * Playwright takes the options of a select, or the text of a textarea, for part of the label around it.
   * The accessible name leaves them out.
   * @param {string} name
   */
  #labelled(name) {
    const around = this.#tab.locator('label:has(select, textarea)');
    const roles = /** @type {const} */ (['combobox', 'listbox', 'textbox']);
    return roles.reduce((found, role) => found.or(around.getByRole(role, { name, exact: true })), this.#tab.getByLabel(name, { exact: true }));
  }

  /** @param {'mousePressed' | 'mouseReleased'} type @param {{x: number, y: number}} point */
  async mouse(type, point) {
    this.#mouseIsIn = true;
    await this.#session.send('Input.dispatchMouseEvent', { type, ...point, button: 'left', clickCount: 1 });
  }

  /** @param {{x: number, y: number, width: number, height: number}} area */
  async screenshot(area) {
    const { data } = await this.#session.send('Page.captureScreenshot', { format: 'webp', quality: 50, clip: { ...area, scale: Math.min(1, 512 / area.width) } });
    return `data:image/webp;base64,${data}`;
  }
}
