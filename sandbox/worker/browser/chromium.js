// One Chromium with one tab, in which each page gets a new document.
import { mkdtempSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { HEAP_MEGABYTES } from '../limits.js';
import { Connection, ProtocolError } from './connection.js';
import { isKey, keyEvents } from './keyboard.js';
import { BINDING } from './signal.js';

export const ADDRESS = 'https://case.invalid/';
const VIEWPORT = { width: 1024, height: 768 };
const OBSERVER_WORLD = 'observer';
const FLAGS = [
  '--headless',
  // It runs inside our sandbox, where its own cannot start.
  '--no-sandbox',
  '--no-zygote',
  '--disable-gpu',
  ...['--disable-dev-shm-usage', '--in-process-gpu', '--enable-features=NetworkServiceInProcess2'],
  ...['--no-first-run', '--no-startup-window', '--disable-background-networking', '--disable-component-update', '--disable-breakpad'],
  ...['--disable-extensions', '--disable-component-extensions-with-background-pages', '--disable-field-trial-config', '--password-store=basic'],
  ...['--hide-scrollbars', '--mute-audio', '--force-color-profile=srgb', '--lang=en-US'],
  // A mouse that can hover.
  '--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4',
  // Each of these would make what happens depend on how long something took.
  ...['--allow-pre-commit-input', '--disable-hang-monitor', '--disable-ipc-flooding-protection', '--disable-smooth-scrolling'],
  ...['--disable-background-timer-throttling', '--disable-renderer-backgrounding', '--disable-backgrounding-occluded-windows'],
  // Documents follow one another in one process, as realms do in the worker.
  '--disable-site-isolation-trials',
  '--disable-back-forward-cache',
  // Without RenderDocument, a new document keeps the frame's compositor, which saves a quarter of a case's time.
  // Without ScriptStreaming, a framework is compiled once, and not for each app.
  '--disable-features=RenderDocument,ScriptStreaming,PaintHolding,SpareRendererForSitePerProcess,AvoidUnnecessaryBeforeUnloadCheckSync,MediaRouter,OptimizationHints,Translate',
  `--js-flags=--max-old-space-size=${HEAP_MEGABYTES}`,
];
/** The headless shell can make a frame when asked, and leave it undrawn. A whole Chromium makes and draws its own. */
const FRAMES_ON_DEMAND = ['--enable-begin-frame-control', '--run-all-compositor-stages-before-draw'];
/** A page that has only just asked for a frame can miss the next. So it always asks. */
const WANT_FRAMES = ';(function ask() { requestAnimationFrame(ask) })()';
const OWN_FRAMES = ['--disable-frame-rate-limit'];

const EMPTY_DOCUMENT = {
  responseCode: 200,
  responseHeaders: [
    { name: 'Content-Type', value: 'text/html; charset=utf-8' },
    // This gives each document an origin of its own, so it has no storage and shares nothing with any other document or frame.
    { name: 'Content-Security-Policy', value: 'sandbox allow-scripts allow-forms allow-modals' },
  ],
  body: btoa('<!doctype html>'),
};

/** @typedef {{type: string, body: string}} File */
/** @typedef {'main' | 'observer'} World */

/**
 * Hears what the open document does.
 * @typedef {object} Watcher
 * @property {(url: string) => File | undefined} file
 * @property {(text: string) => void} message
 * @property {(reason: string, url: string) => void} navigation It asked for one. Only one that needs no request is made.
 * @property {() => void} gone
 * @property {(id: number, message: string | null) => void} error Null takes an earlier one back.
 */

/** A script threw. */
export class ScriptError extends Error {}

/** @type {WeakMap<File, object>} */
const responses = new WeakMap();

/** @param {File} file */
function responseWith(file) {
  if (!responses.has(file)) {
    const headers = { 'Content-Type': `${file.type}; charset=utf-8`, 'Access-Control-Allow-Origin': '*' };
    const responseHeaders = Object.entries(headers).map(([name, value]) => ({ name, value }));
    responses.set(file, { responseCode: 200, responseHeaders, body: Buffer.from(file.body).toString('base64') });
  }
  return responses.get(file);
}

/** @param {any} details The protocol's account of an exception. @returns {string} */
const messageOf = ({ exception, text }) => exception?.description ?? String(exception?.value ?? text);

/** Ends the worker. The host then tries the job again in a fresh sandbox, and so learns whether the answer was the cause. @param {string} why */
function crash(why) {
  writeSync(2, why);
  process.exit(1);
}

export class Chromium {
  /** @type {Watcher | undefined} */
  watcher;
  #connection;
  #framesOnDemand;
  #frameId = '';
  #worlds = { main: 0, observer: 0 };
  /** Called once the empty document has loaded. @type {((value?: unknown) => void) | undefined} */
  #opened;
  /** Called when the observer has begun to wait for a frame. @type {((value?: unknown) => void) | undefined} */
  #frameWanted;
  #mouseIsIn = false;

  /** @param {Record<World, string>} scripts What each document's two worlds start with. */
  static async launch(scripts) {
    const program = String(process.env.BNEVALS_CHROMIUM);
    if (/headless.shell/.test(basename(program))) {
      const shell = new Chromium(program, true);
      try {
        await shell.#openTab(scripts);
        await shell.#makeFrame(false);
        return shell;
      } catch (error) {
        // Frames on demand are experimental, so another version may lack them.
        if (!(error instanceof ProtocolError)) throw error;
        shell.#connection.close();
      }
    }
    const chromium = new Chromium(program, false);
    await chromium.#openTab(scripts);
    return chromium;
  }

  /** @param {string} program @param {boolean} framesOnDemand */
  constructor(program, framesOnDemand) {
    this.#framesOnDemand = framesOnDemand;
    const profile = `--user-data-dir=${mkdtempSync(join(tmpdir(), 'profile-'))}`;
    this.#connection = new Connection(program, [...FLAGS, ...(this.#framesOnDemand ? FRAMES_ON_DEMAND : OWN_FRAMES), profile], crash);
  }

  /** @param {string} method @param {object} [params] */
  #send(method, params) {
    return this.#connection.send(method, params);
  }

  /** @param {Record<World, string>} scripts */
  async #openTab(scripts) {
    const onDemand = this.#framesOnDemand && { ...VIEWPORT, enableBeginFrameControl: true };
    const { targetId } = await this.#send('Target.createTarget', { url: 'about:blank', ...onDemand });
    await this.#send('Browser.setDownloadBehavior', { behavior: 'deny' });
    this.#connection.sessionId = (await this.#send('Target.attachToTarget', { targetId, flatten: true })).sessionId;
    this.#frameId = targetId;
    this.#watchScripts();
    this.#watchNavigation();
    await Promise.all([
      ...['Fetch', 'Page', 'Runtime'].map((domain) => this.#send(`${domain}.enable`)),
      onDemand || this.#send('Emulation.setDeviceMetricsOverride', { ...VIEWPORT, deviceScaleFactor: 1, mobile: false }),
      this.#send('Emulation.setFocusEmulationEnabled', { enabled: true }),
      this.#send('Emulation.setLocaleOverride', { locale: 'en-US' }),
      this.#send('Emulation.setTimezoneOverride', { timezoneId: 'UTC' }),
      this.#send('Page.setInterceptFileChooserDialog', { enabled: true }),
      this.#send('Runtime.addBinding', { name: BINDING }),
      this.#send('Page.addScriptToEvaluateOnNewDocument', { source: scripts.observer + (onDemand ? WANT_FRAMES : ''), worldName: OBSERVER_WORLD }),
      this.#send('Page.addScriptToEvaluateOnNewDocument', { source: scripts.main }),
    ]);
  }

  #watchScripts() {
    const connection = this.#connection;
    connection.on('Inspector.targetCrashed', () => crash('the page crashed'));
    connection.on('Page.javascriptDialogOpening', () => this.#send('Page.handleJavaScriptDialog', { accept: true }));
    connection.on('Runtime.executionContextCreated', ({ context: { id, name, auxData } }) => {
      if (auxData.frameId === this.#frameId && !this.watcher) this.#worlds[name === OBSERVER_WORLD ? 'observer' : 'main'] = id;
    });
    connection.on('Runtime.executionContextsCleared', () => this.watcher?.gone());
    connection.on('Runtime.bindingCalled', ({ executionContextId: world, payload }) => {
      if (world === this.#worlds.main) this.watcher?.message(payload);
      else if (world === this.#worlds.observer) this.#frameWanted?.();
    });
    connection.on('Runtime.exceptionRevoked', ({ exceptionId }) => this.watcher?.error(exceptionId, null));
    connection.on('Runtime.exceptionThrown', ({ exceptionDetails: details }) => {
      const message = messageOf(details).split(/\n\s+at /)[0].slice(0, 1000);
      this.watcher?.error(details.exceptionId, message);
    });
  }

  #watchNavigation() {
    this.#connection.on('Fetch.requestPaused', ({ requestId, request: { url }, resourceType }) => {
      // A browser stays where it is on a 204.
      const page = resourceType === 'Document' && (this.#opened && url === ADDRESS ? EMPTY_DOCUMENT : { responseCode: 204 });
      const file = page ? undefined : this.watcher?.file(url);
      if (page || file) this.#send('Fetch.fulfillRequest', { requestId, ...(file ? responseWith(file) : page) });
      else this.#send('Fetch.failRequest', { requestId, errorReason: 'BlockedByClient' });
    });
    this.#connection.on('Page.frameRequestedNavigation', ({ frameId, reason, url }) => {
      // Chromium takes a broken address, such as `https://`, for the empty page, which it opens without a request.
      if (frameId === this.#frameId) this.watcher?.navigation(reason, URL.canParse(url) ? url : 'about:blank');
    });
    let isEmptyDocument = false;
    this.#connection.on('Page.frameNavigated', ({ frame }) => (isEmptyDocument = Boolean(this.#opened) && frame.id === this.#frameId && frame.url === ADDRESS));
    this.#connection.on('Page.loadEventFired', () => {
      if (isEmptyDocument) this.#opened?.();
      isEmptyDocument = false;
    });
  }

  /** Replaces the document with an empty one. */
  async openDocument() {
    this.watcher = undefined;
    // Where one page left the mouse, the next would find an element hovered. A plain move would wait for a frame.
    if (this.#mouseIsIn) await this.mouse('mouseReleased', { x: -1, y: -1 });
    this.#mouseIsIn = false;
    const opened = new Promise((resolve) => (this.#opened = resolve));
    const { errorText } = await this.#send('Page.navigate', { url: ADDRESS });
    if (errorText) crash(`the page could not be closed: ${errorText}`);
    await opened;
    this.#opened = undefined;
    void this.#send('Page.resetNavigationHistory');
  }

  /** The value of an expression. Only the observer's promises are waited for, since a page could keep its own from settling. @param {World} world @param {string} expression */
  async evaluate(world, expression) {
    const options = { expression, contextId: this.#worlds[world], returnByValue: true, awaitPromise: world === 'observer', allowUnsafeEvalBlockedByCSP: false };
    const { result, exceptionDetails } = await this.#send('Runtime.evaluate', options).catch((error) => {
      // This reply comes before the event that says so.
      if (error.message.includes('context was destroyed')) this.watcher?.gone();
      throw error;
    });
    if (exceptionDetails) throw new ScriptError(`in the browser: ${messageOf(exceptionDetails)}`);
    return result.value;
  }

  /** @param {boolean} drawn */
  #makeFrame(drawn) {
    return this.#send('HeadlessExperimental.beginFrame', { noDisplayUpdates: !drawn });
  }

  /** Waits for work that needs a frame. One is nearly always enough, unless it is to be drawn. @template T @param {Promise<T>} work */
  async withFrames(work, drawn = false) {
    if (!this.#framesOnDemand) return work;
    let done = false;
    const ended = work.then(() => (done = true), () => (done = true));
    // A frame that is sent at once often overtakes the command that wants it.
    if (!drawn) await Promise.race([ended, new Promise((resolve) => (this.#frameWanted = resolve))]);
    for (let pause = drawn ? 1 : 50; !done; pause = Math.min(2 * pause, 100)) {
      await this.#makeFrame(drawn);
      if (!done) await Promise.race([ended, new Promise((resolve) => setTimeout(resolve, pause))]);
    }
    return work;
  }

  /** @param {'mousePressed' | 'mouseReleased'} type @param {{x: number, y: number}} point */
  async mouse(type, point) {
    this.#mouseIsIn = true;
    await this.#send('Input.dispatchMouseEvent', { type, ...point, button: 'left', clickCount: 1 });
  }

  /** @param {string} chord */
  async press(chord) {
    await Promise.all(keyEvents(chord).map((event) => this.#send('Input.dispatchKeyEvent', event)));
  }

  /** Presses its key, or enters it as an input method would if it has none. @param {string} character */
  async type(character) {
    if ('\r\n'.includes(character)) await this.press('Enter');
    else await (isKey(character) ? this.press(character) : this.#send('Input.insertText', { text: character }));
  }

  /** @param {{format: string} & Record<string, unknown>} options Those of `Page.captureScreenshot`. */
  async screenshot(options) {
    const { data } = await this.withFrames(this.#send('Page.captureScreenshot', options), true);
    return `data:image/${options.format};base64,${data}`;
  }
}
