// Virtual time, in the page's main world: no timer runs until the worker lets time pass.
// A page can replace any built-in. That may spoil its own timers, but must never keep `pass` from ending, so no promise is awaited here.
import { afterRealTasks } from './real-tasks.js';

const FRAME_MS = 16;
/** A long wait has few frames until this near its end, as a tab in the background would. */
const SMOOTH_MS = 2000;
const SPARSE_FRAMES = 200;
/** As in HTML, timers that start one another this often then wait at least so long. */
const NESTING = { levels: 5, ms: 4 };
/** How many tasks may start one another with no time between. React's loop of effects throws nothing. */
const MAX_CHAIN = 500;
/** How long to wait for an event that may never come, such as that of going back from the first page. */
const PATIENCE_MS = 2000;

/** @typedef {{id: number, at: number, run: () => void, nesting: number, chain: number, isFrame: boolean, hurried: number}} Task */

const { apply } = Reflect;
const { then } = Promise.prototype;
const realTimeout = setTimeout.bind(window);
const report = reportError.bind(window);

/** Milliseconds since the page loaded. */
export let now = 0;
/** In the order in which they will run. @type {Task[]} */
let tasks = [];
let lastId = 0;
/** The task that is running, or whose promises are. @type {Task | undefined} */
let running;
let passing = { start: 0, end: 0 };
/** How many calls the browser is working on in another thread. Time stands still for them. */
let realWork = 0;
/** @type {(() => void) | undefined} */
let afterRealWork;
let hasWaitedInVain = false;

/** @param {number} delay @param {() => void} run @param {Partial<Task>} [more] */
function schedule(delay, run, more) {
  const task = { id: ++lastId, at: now + delay, run, nesting: 0, chain: delay || !running ? 0 : running.chain + 1, isFrame: false, hurried: 0, ...more };
  tasks.splice(tasks.findLastIndex(({ at }) => at <= task.at) + 1, 0, task);
  return task.id;
}

/** @param {unknown} id */
const cancel = (id) => void (tasks = tasks.filter((task) => task.id !== Number(id)));

/** @param {boolean} repeats */
const timer = (repeats) => (/** @type {any} */ callback, ms = 0, /** @type {unknown[]} */ ...args) => {
  const id = ++lastId;
  function start() {
    const nesting = (running?.nesting ?? 0) + 1;
    schedule(Math.max(ms | 0, nesting > NESTING.levels ? NESTING.ms : 0), run, { id, nesting });
  }
  function run() {
    if (repeats) start();
    if (typeof callback === 'function') apply(callback, window, args);
  }
  start();
  return id;
};

/** @param {() => void} run */
function onFrame(run) {
  if (running && running.hurried > 0) return schedule(0, run, { isFrame: true, hurried: running.hurried - 1 });
  const sparse = Math.min(passing.end - SMOOTH_MS - now, Math.floor((passing.end - passing.start) / SPARSE_FRAMES));
  return schedule(Math.max(FRAME_MS - (now % FRAME_MS), sparse), run, { isFrame: true });
}

/** React schedules its work through one. */
class Channel {
  constructor() {
    const port = () => Object.assign(new EventTarget(), { onmessage: /** @type {any} */ (null), start() {}, close() {} });
    /** @param {ReturnType<typeof port>} from @param {ReturnType<typeof port>} to */
    const join = (from, to) => {
      to.addEventListener('message', (event) => to.onmessage?.(event));
      return Object.assign(from, { postMessage: (/** @type {unknown} */ data) => void schedule(0, () => to.dispatchEvent(new MessageEvent('message', { data }))) });
    };
    const [first, second] = [port(), port()];
    this.port1 = join(first, second);
    this.port2 = join(second, first);
  }
}

/** @param {any} owner @param {string[]} names Of its methods. @param {(result: any, self: any) => void} notice */
function onCall(owner, names, notice) {
  for (const name of names) {
    const method = owner[name];
    owner[name] = function (/** @type {unknown[]} */ ...args) {
      const result = apply(method, this, args);
      notice(result, this);
      return result;
    };
  }
}

const endRealWork = () => void (--realWork || afterRealWork?.());

/** @param {Promise<unknown>} promise One that always settles. */
function waitFor(promise) {
  apply(then, promise, [endRealWork, endRealWork]);
  realWork++;
}

/** @param {EventTarget} target @param {string} type */
function waitForEvent(target, type) {
  if (hasWaitedInVain) return;
  let isWaiting = true;
  /** @param {boolean} inVain */
  function end(inVain) {
    if (!isWaiting) return;
    isWaiting = false;
    hasWaitedInVain ||= inVain;
    endRealWork();
  }
  realWork++;
  realTimeout(() => end(true), PATIENCE_MS);
  target.addEventListener(type, () => end(false), { once: true });
}

export function replaceTimers() {
  const setTimeout = timer(false);
  Object.assign(window, {
    setTimeout,
    setInterval: timer(true),
    requestAnimationFrame: (/** @type {FrameRequestCallback} */ callback) => onFrame(() => callback(now)),
    requestIdleCallback: (/** @type {IdleRequestCallback} */ callback) => onFrame(() => callback({ didTimeout: false, timeRemaining: () => 50 })),
    ...Object.fromEntries(['clearTimeout', 'clearInterval', 'cancelAnimationFrame', 'cancelIdleCallback'].map((name) => [name, cancel])),
    MessageChannel: Channel,
    scheduler: undefined,
  });
  AbortSignal.timeout = (ms) => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(new DOMException('signal timed out', 'TimeoutError')), ms);
    return controller.signal;
  };
  onCall(Blob.prototype, ['text', 'arrayBuffer'], waitFor);
  onCall(SubtleCrypto.prototype, ['digest'], waitFor);
  onCall(FileReader.prototype, ['readAsText', 'readAsDataURL', 'readAsArrayBuffer'], (_, reader) => waitForEvent(reader, 'loadend'));
  onCall(History.prototype, ['back', 'forward', 'go'], (_, { length }) => length > 1 && waitForEvent(window, 'popstate'));
}

/** Brings the frames that are waiting forward to this instant. @param {number} more How many of those that they ask for come at once too. */
export function hurryFrames(more = 0) {
  for (const task of tasks) {
    if (!task.isFrame) continue;
    task.at = now;
    task.hurried = more;
  }
  tasks.sort((a, b) => a.at - b.at);
}

/**
 * Lets time pass, and after each virtual task waits for its promises and for the real tasks that it started.
 * @param {number} ms
 * @param {(failure: string) => void} done Gets why the page fails, or an empty text.
 * @returns {boolean} Whether anything is due. If not, the time has passed already, and `done` is not called.
 */
export function pass(ms, done) {
  const end = now + ms;
  const isDue = () => tasks.length > 0 && tasks[0].at <= end;
  if (!realWork && !isDue()) return (now = end), false;
  passing = { start: now, end };

  /** @param {string} failure */
  function finish(failure) {
    running = undefined;
    now = end;
    done(failure);
  }
  function next() {
    afterRealWork = realWork ? () => afterRealTasks(next) : undefined;
    if (realWork) return;
    try {
      if (!isDue()) return finish('');
      const task = (running = /** @type {Task} */ (tasks.shift()));
      if (task.chain > MAX_CHAIN) return finish(`it never comes to rest: ${MAX_CHAIN} tasks started one another with no time between`);
      now = task.at;
      task.run();
    } catch (error) {
      report(error);
    }
    afterRealTasks(next);
  }
  afterRealTasks(next);
  return true;
}
