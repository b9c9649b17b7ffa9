// Pages in Chromium. The answer has the page's main world. What we read of the DOM, we read from an isolated one.
import { randomBytes } from 'node:crypto';
import { Failure } from '../limits.js';
import { LivePage } from '../live-page.js';
import { ACTIONS, SCOPE_READINGS } from '../protocol.js';
import { readBundle } from '../realms.js';
import { WHOLE_DOCUMENT } from '../tree/parse.js';
import { readSelector } from '../tree/selectors.js';
import { ADDRESS, Chromium, ScriptError } from './chromium.js';
import { BINDING } from './signal.js';
import { playSteps } from './steps.js';
import { templateSite } from './templates.js';

/** @import { Change, Dom, Note, Obstacle, Request, Selector } from '../protocol.js' */

/**
 * What a page loads, and how it is asked about what is not in its DOM.
 * @typedef {object} Site
 * @property {string} [html] The document. Without one, the page starts empty.
 * @property {string} [source] The answer as it was written, if that is not `html`.
 * @property {string} [policy] Directives to add to the content security policy.
 * @property {(url: string) => import('./chromium.js').File | undefined} [file] Answers each request that the policy allows.
 * @property {string} [script] An expression whose value is `(send, onRest) => answer`. It runs before the page's own scripts, on every load.
 * @property {(text: string) => void} [onMessage] Gets what the script sends.
 * @property {(page: BrowserPage) => unknown} [start] After each load, before time passes.
 * @property {(page: BrowserPage) => unknown} [beforeAction] Before the first action.
 * @property {(request: Request, page: BrowserPage) => unknown} [ask] Answers for signals and calls.
 * @property {(page: BrowserPage) => unknown} [check] After each load and each action. It throws a `Failure` to end the page.
 * @property {Note[]} [notes] What its runtime has reported.
 */

export { ADDRESS };

// No script of the page's runs, no code is compiled from a string, and nothing loads, unless the site allows it.
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const FIRST_DATE = Date.UTC(2026, 0, 15, 12);
/** The time that passes after loading and after each action. */
const PAUSE_MS = 100;
/** A page that goes on changing is read after so many frames, and so many more turns of the clock. */
const MAX_ROUNDS = 10;
const HARMLESS_SCHEME = /^(?!about:|blob:|data:)/;

/** A name declared with `const` is no property of the window, so a page could only guess it. */
const HANDLE = `_${randomBytes(12).toString('hex')}`;
const SIGNAL = randomBytes(12).toString('hex');
const SCRIPTS = {
  observer: `const answer = ${readBundle('observer.js')}, guests = {}`,
  main: `const ${HANDLE} = ((Object, Reflect) => ${readBundle('page-world.js')})(Object, Reflect)(${BINDING}); delete window.${BINDING}`,
};

/** @type {Chromium} */
let chromium;
let isEmpty = false;

/** Ends the page that is open, if there is one. */
async function clear() {
  if (isEmpty) return;
  chromium ??= await Chromium.launch(SCRIPTS);
  await chromium.openDocument();
  isEmpty = true;
}

/** What the observer can read at once, and so can read ahead. */
const DOM_READINGS = new Set(['Select', 'FindNearest', 'ReadValues', 'ReadFocus', 'ReadStyles']);

/** Those before the first action. A trip to the browser costs more than a reading. @param {Request[]} requests */
function readingsAtStart(requests) {
  const action = requests.findIndex(({ kind }) => ACTIONS.has(kind));
  return requests.slice(0, action < 0 ? undefined : action).filter(({ kind }) => DOM_READINGS.has(kind));
}

/** A selector with its CSS spelt as browsers need it. @param {Selector} selector @returns {Selector} */
const spelt = (selector) =>
  typeof selector === 'string' ? readSelector(selector).css : { ...selector, within: selector.within && spelt(selector.within) };

/** @param {Request} request @returns {Request} */
const withCss = (request) => (request.selector ? { ...request, selector: spelt(request.selector) } : request);

/** Source code for a value's JSON, as a string. @param {unknown} value */
const quoted = (value) => JSON.stringify(JSON.stringify(value));

export class BrowserPage extends LivePage {
  #site;
  #hasTime;
  #loads = 0;
  #elapsed = 0;
  #lastAction = '';
  #submitted = false;
  /** Why the page is over. @type {string | undefined} */
  #failure;
  /** Whether the clock is running what is due. */
  #isBusy = false;
  /** Ends the wait for that. @type {((value?: unknown) => void) | undefined} */
  #wake;
  /** @type {Map<Request, unknown>} */
  #readAhead = new Map();
  /** @type {Map<number, string>} */
  #errors = new Map();
  /** The bundles that this document's isolated world has loaded. @type {Set<string>} */
  #loaded = new Set();

  /** @param {Site} site @param {boolean} hasTime Whether time passes. If not, no timer ever runs. */
  constructor(site, hasTime) {
    super(site.source ?? site.html ?? '');
    this.#site = site;
    this.#hasTime = hasTime;
    this.notes = site.notes ?? [];
  }

  /** The uncaught errors, and the rejections that nothing has handled. */
  get errors() {
    return [...this.#errors.values()];
  }

  /** @param {string} reason */
  #fail(reason) {
    this.#failure ??= reason;
    this.#wake?.();
  }

  /** @returns {import('./chromium.js').Watcher} */
  #watcher() {
    const leave = () => this.#fail(`the ${this.#site.html === undefined ? 'template' : 'app'} left the page`);
    return {
      file: (url) => this.#site.file?.(url),
      gone: leave,
      error: (id, message) => void (message === null ? this.#errors.delete(id) : this.#errors.size < 100 && this.#errors.set(id, message)),
      message: (text) => {
        if (text[0] === 'm') this.#site.onMessage?.(text.slice(1));
        else if (text[0] === '!') this.#fail(text.slice(1));
        else if (!(this.#isBusy = text === 'b')) this.#wake?.();
      },
      // A link to another page goes nowhere, and a submit is judged with its action. Any other way out ends the page.
      navigation: (reason, url) => {
        const submits = reason.startsWith('formSubmission');
        const staysHere = reason === 'scriptInitiated' && url.startsWith(ADDRESS) && url.includes('#');
        this.#submitted ||= submits;
        if (!staysHere && !(HARMLESS_SCHEME.test(url) && (submits || reason === 'anchorClick'))) leave();
      },
    };
  }

  /** If the page is over, that is the failure, whatever else went wrong. @template T @param {Promise<T>} work */
  #unlessOver(work) {
    return work.finally(() => {
      if (this.#failure) throw new Failure(this.#failure);
    });
  }

  /** Calls `page-world.js`, once the answer may have replaced the built-ins that it uses. @param {string} call */
  async #callMain(call) {
    try {
      return await this.#unlessOver(chromium.evaluate('main', `${HANDLE}.${call}`));
    } catch (error) {
      throw error instanceof ScriptError ? new Failure(`it broke its page (${error.message.split('\n')[0].slice(0, 200)})`) : error;
    }
  }

  /** What the site's script answers. @param {unknown} message @param {string} extra Source code for a second argument. */
  tell(message, extra = 'undefined') {
    return this.#callMain(`tell(${quoted(message)}, ${extra})`);
  }

  /** @param {Request} message @returns {Promise<any>} */
  async observe(message) {
    const { value, tooLarge } = JSON.parse(await this.#unlessOver(chromium.evaluate('observer', `answer(${quoted(withCss(message))})`)));
    if (tooLarge) throw new Failure(tooLarge);
    return value;
  }

  /** @param {string} bundle @param {(source: string) => string} statement */
  async #loadOnce(bundle, statement) {
    if (!this.#loaded.has(bundle)) await this.#unlessOver(chromium.evaluate('observer', `${statement(readBundle(bundle))}\n;null`));
    this.#loaded.add(bundle);
  }

  /** What another bundle answers in the isolated world. @param {string} bundle @param {unknown} message @returns {Promise<any>} */
  async observeWith(bundle, message) {
    const guest = `guests[${JSON.stringify(bundle)}]`;
    await this.#loadOnce(bundle, (source) => `${guest} = ${source}`);
    return this.#unlessOver(chromium.evaluate('observer', `${guest}(JSON.parse(${quoted(message)}))`));
  }

  /** The page as a data address: small and cut to its content, or else so much of the viewport, sharp. @param {{size?: number[]}} options */
  async picture({ size } = {}) {
    const content = await this.observe({ kind: 'MeasureContent' });
    if (!size) return chromium.screenshot({ format: 'webp', quality: 50, clip: { ...content, scale: 0.5 } });
    return chromium.screenshot({ format: 'png', optimizeForSpeed: true, clip: { ...content, width: size[0], height: size[1], scale: 1 } });
  }

  /** Ends the page that is open, and loads the site. @param {import('./page-world.js').Setup['kept']} kept */
  async load(kept = {}) {
    const { html, policy, script, start } = this.#site;
    await clear();
    isEmpty = false;
    chromium.watcher = this.#watcher();
    this.#loaded.clear();
    // With the same seed, the ids that a page makes after a reload would be those that it has stored.
    const fixed = this.#hasTime ? { date: FIRST_DATE + this.#elapsed, seed: ++this.#loads } : null;
    const setup = { policy: policy ? `${policy}; ${POLICY}` : POLICY, signal: SIGNAL, written: html !== undefined, fixed, kept };
    // The browser does these in order, so none need wait for the one before.
    await Promise.all([
      chromium.evaluate('main', `${HANDLE}.start(${quoted(setup)}); ${script ? `${HANDLE}.run(${script}\n)` : ''}`),
      this.observe({ kind: 'Start', html }),
    ]);
    await start?.(this);
  }

  /** @param {Request[]} upcoming */
  async open(upcoming) {
    await this.load();
    return { snapshot: await this.#rest(PAUSE_MS, upcoming) };
  }

  /** Waits until the clock has run all that was due. */
  async #whileBusy() {
    if (this.#isBusy) await this.#unlessOver(new Promise((resolve) => (this.#wake = resolve)));
  }

  /**
   * Lets time pass, with real frames before and after: `close` and `transitionend` come only with one, and may start more timers.
   * @param {number} ms
   * @param {Request[]} upcoming
   * @returns {Promise<Change['snapshot']>}
   */
  async #rest(ms, upcoming) {
    const readings = readingsAtStart(upcoming);
    this.#elapsed += ms;
    for (let frames = 1, passes = 0; ; frames++) {
      const time = this.#hasTime && passes < MAX_ROUNDS ? (passes ? 0 : ms) : null;
      const message = { kind: 'Rest', ms: time, signal: SIGNAL, readings: readings.map(withCss), force: frames >= MAX_ROUNDS };
      const { isChanging, snapshot, values } = await chromium.withFrames(this.observe(message));
      await this.#whileBusy();
      if (snapshot) {
        await this.#site.check?.(this);
        this.#readAhead = new Map(readings.map((request, at) => [request, values[at]]));
        return snapshot;
      }
      if (!isChanging) passes++;
    }
  }

  /** @param {Request} request @param {Request[]} upcoming */
  async read(request, upcoming = []) {
    if (SCOPE_READINGS.has(request.kind)) return this.#site.ask?.(request, this);
    if (request.kind === 'FindViolations') {
      await this.#loadOnce('axe.js', (source) => source);
      return this.observe(request);
    }
    if (!this.#readAhead.has(request)) {
      const readings = [request, ...readingsAtStart(upcoming)];
      const values = await this.observe({ kind: 'Read', readings: readings.map(withCss) });
      this.#readAhead = new Map(readings.map((one, at) => [one, values[at]]));
    }
    return this.#readAhead.get(request);
  }

  /** @param {Request} request @param {Request[]} upcoming @returns {Promise<Change>} */
  async act(request, upcoming) {
    this.#submitted = false;
    if (!this.#lastAction) await this.#site.beforeAction?.(this);
    const { obstacle = null, reloads, target = '' } = await this.#perform(request);
    this.#lastAction = request.kind;
    const snapshot = await this.#rest(request.kind === 'Wait' ? request.ms : PAUSE_MS, upcoming);
    const wouldReload = (reloads || this.#submitted) && !request.navigates;
    return { snapshot, obstacle: obstacle ?? (wouldReload ? { reason: 'reloads', detail: target } : null) };
  }

  /**
   * The observer finds the target and does what a script can. It then says what is left for the mouse or the keyboard.
   * @param {Request} request
   * @returns {Promise<{obstacle?: Obstacle | null, reloads?: boolean, target?: string}>}
   */
  async #perform(request) {
    const { kind, selector, key, value } = request;
    if (kind === 'SetSignal') await this.#site.ask?.(request, this);
    else if (kind === 'Reload') await this.#reload();
    if (!selector && kind !== 'Press') return {};
    const outcome = selector ? await this.observe({ ...request, afterKey: this.#lastAction === 'Press' }) : { keys: true };
    if (outcome.keys) await this.#unlessOver(kind === 'Press' ? chromium.press(key) : this.#type(value));
    if (outcome.point) await this.#unlessOver(this.#click(outcome.point));
    return outcome;
  }

  /** @param {string} text */
  async #type(text) {
    for (const [index, character] of [...text].entries()) {
      // No person types faster than a page redraws, and some pages give the focus back only then.
      if (index && this.#hasTime && (await this.#callMain('redraw()'))) await this.#whileBusy();
      await chromium.type(character);
    }
  }

  /** @param {{x: number, y: number}} point */
  async #click(point) {
    await chromium.mouse('mousePressed', point);
    // A message that appears when a field loses the focus may have moved the target. A user would follow it.
    await chromium.mouse('mouseReleased', (await this.observe({ kind: 'AimAgain' })) ?? point);
  }

  async #reload() {
    const left = await this.#callMain('leave()');
    // A listener may have thrown.
    await this.#site.check?.(this);
    try {
      await this.load(JSON.parse(left));
    } catch (error) {
      // The first load worked, so what differs is what the page left.
      throw error instanceof ScriptError || error instanceof SyntaxError ? new Failure('it broke its storage') : error;
    }
  }
}

/** Ends the page that is open, and gives one on which the site has loaded and time passes. @param {Site} site @param {Request[][]} steps To read ahead for. */
export async function openPage(site, steps = []) {
  const page = new BrowserPage(site, true);
  await page.start(steps.flat());
  return page;
}

/** @type {Dom} */
export const dom = {
  name: 'browser',
  admit() {},
  async show(html) {
    const page = new BrowserPage({}, false);
    await page.load();
    await page.observe({ kind: 'Show', html, whole: WHOLE_DOCUMENT.test(html) });
    return page;
  },
  page: (template, data) => new BrowserPage(templateSite(template, data), false),
  async play(template, { data, steps = [] }, pictures, notes) {
    const site = templateSite(template, data);
    try {
      return await playSteps(await openPage(site, steps), steps, { pictures });
    } finally {
      notes.push(...site.notes);
    }
  },
  clear,
};
