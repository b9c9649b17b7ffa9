// The thread that does the jobs. Its own realm is the trusted one: it reads templates but never evaluates them.
import { parentPort } from 'node:worker_threads';
import { Failure, Gap } from './limits.js';
import { JOBS } from './jobs.js';

const port = /** @type {import('node:worker_threads').MessagePort} */ (parentPort);

// A template can leave a rejected promise behind in its realm.
process.on('unhandledRejection', () => {});

/** @param {string} line */
function answer(line) {
  const job = JSON.parse(line);
  /** @param {object} progress */
  const report = (progress) => job.trace && port.postMessage(JSON.stringify({ progress }));
  try {
    report({ started: true });
    return JSON.stringify({ result: JOBS[job.op](job, report) });
  } catch (error) {
    if (error instanceof Failure || error instanceof RangeError) return JSON.stringify({ failure: error.message });
    return JSON.stringify({ error: error instanceof Gap ? error.message : String(/** @type {Error} */ (error).stack) });
  }
}

port.on('message', (line) => port.postMessage(answer(line)));
