// The thread that does the jobs. Its own realm is the trusted one: it reads templates but never evaluates them.
import { parentPort } from 'node:worker_threads';
import { Failure, Gap, NeedsBrowser } from './limits.js';
import { JOBS } from './jobs.js';

const port = /** @type {import('node:worker_threads').MessagePort} */ (parentPort);
// The bundler drops the branch that is not taken, with all that it would bring in.
const { dom } = WITH_BROWSER ? require('./browser/page.js') : require('./shim/page.js');
/** @type {typeof JOBS} */
const jobs = { ...JOBS, ...(WITH_BROWSER ? require('./browser/jobs.js').BROWSER_JOBS : {}), ...(WITH_PROBES ? require('./probes/jobs.js').PROBES : {}) };

// A template can leave a rejected promise behind in its realm.
process.on('unhandledRejection', () => {});

/** Ends the thread, and the supervisor tells the host why. @param {unknown} error */
const fail = (error) => new Promise(() => setImmediate(() => { throw error; }));

/** @param {string} line */
async function answer(line) {
  try {
    const job = JSON.parse(line);
    /** @param {object} progress */
    const report = (progress) => job.trace && port.postMessage(JSON.stringify({ progress }));
    if (!Object.hasOwn(jobs, job.op)) throw new Gap(`no job is called ${JSON.stringify(job.op)}`);
    report({ started: true });
    return JSON.stringify({ result: await jobs[job.op](job, dom, report) });
  } catch (error) {
    if (error instanceof NeedsBrowser) return JSON.stringify({ needs_browser: error.message });
    if (error instanceof Failure || error instanceof RangeError) return JSON.stringify({ failure: error.message });
    return JSON.stringify({ error: error instanceof Gap ? error.message : String(/** @type {Error} */ (error).stack) });
  }
}

let earlier = Promise.resolve();
port.on('message', (line) => {
  earlier = earlier.then(async () => {
    const reply = await answer(line);
    // Nothing of a template may still be running once its job is answered.
    await dom.clear?.().catch(fail);
    port.postMessage(reply);
  });
});
