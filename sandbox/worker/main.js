// The sandbox's process: passes lines between the host and the thread that does the jobs, and polices that thread.
// It runs no template, so it still answers when one loops for ever. Each job gets one reply, in order.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Worker } from 'node:worker_threads';
import { BROWSER_CPU_SECONDS, CPU_SECONDS, HEAP_MEGABYTES, MEMORY_BYTES } from './limits.js';

// Looking at Chromium's processes costs CPU, which must not pass for a sign of life.
const WATCH_MS = WITH_BROWSER ? 250 : 20;
const TICKS_A_SECOND = 100;
const HEARTBEAT_CPU_SECONDS = 0.25;
const OUT_OF_MEMORY = 'it ran out of memory (512 MiB)';

const thread = new Worker(join(__dirname, 'thread.cjs'), {
  // Dead realms are collected only when the heap is under pressure.
  // Node 24 would reserve more room for compiled code than bubblewrap's limit on data allows.
  resourceLimits: { maxOldGenerationSizeMb: HEAP_MEGABYTES, maxYoungGenerationSizeMb: 32, codeRangeSizeMb: 64 },
});

let unanswered = 0;
let jobStart = { own: 0, browser: 0 };
let lastHeartbeat = 0;
let stopping = false;
/** Replies not yet written. Each write wakes several processes, so while more are coming they wait for the next watch. */
let held = '';
/** @type {NodeJS.Timeout | undefined} */
let watcher;

// CPU time, not the clock, so that a busy machine cannot turn a pass into a fail.
function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return { own: (user + system) / 1e6, browser: WITH_BROWSER ? othersCpuSeconds() : 0 };
}

/** The sandbox's other processes are Chromium's. Each counts the children that it has waited for. */
function othersCpuSeconds() {
  let ticks = 0;
  for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid)) {
    try {
      const fields = readFileSync(`/proc/${pid}/stat`, 'latin1').replace(/^.*\) /s, '').split(' ');
      for (const field of fields.slice(11, 15)) ticks += Number(field);
    } catch {
      // It has just ended.
    }
  }
  return ticks / TICKS_A_SECOND;
}

function startJob() {
  jobStart = cpuSeconds();
  lastHeartbeat = jobStart.own + jobStart.browser;
}

/** @param {{limit: string} | {fault: string}} lastWords */
function stop(lastWords) {
  if (stopping) return;
  stopping = true;
  process.stdout.write(`${held}${JSON.stringify(lastWords)}\n`, () => process.exit(1));
}

function flush() {
  if (held && !stopping) process.stdout.write(held);
  held = '';
}

function watch() {
  flush();
  const { own, browser } = cpuSeconds();
  if (unanswered === 0) {
    clearInterval(watcher);
    watcher = undefined;
  } else if (own - jobStart.own > CPU_SECONDS) stop({ limit: `it used more than ${CPU_SECONDS} s of CPU` });
  else if (browser - jobStart.browser > BROWSER_CPU_SECONDS) stop({ limit: `it used more than ${BROWSER_CPU_SECONDS} s of the browser's CPU` });
  else if (process.memoryUsage.rss() > MEMORY_BYTES) stop({ limit: OUT_OF_MEMORY });
  else if (own + browser - lastHeartbeat > HEARTBEAT_CPU_SECONDS) {
    // Tells the host that this is work and not a stall.
    lastHeartbeat = own + browser;
    process.stdout.write('{"progress":{}}\n');
  }
}

thread.on('message', (/** @type {string} */ line) => {
  if (stopping) return;
  held += `${line}\n`;
  if (line.startsWith('{"progress"')) return flush();
  if (--unanswered === 0) flush();
  else startJob();
});
thread.on('error', (/** @type {NodeJS.ErrnoException} */ error) =>
  stop(error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? { limit: OUT_OF_MEMORY } : { fault: String(error.stack) }),
);
// The thread ends itself when the browser crashes. The host takes an end without a word for a crash.
thread.on('exit', () => stopping || process.stdout.write(held, () => process.exit(1)));

createInterface({ input: process.stdin })
  .on('line', (line) => {
    if (unanswered++ === 0) startJob();
    watcher ??= setInterval(watch, WATCH_MS);
    thread.postMessage(line);
  })
  // However the host ends, its end of the pipe closes.
  .on('close', () => process.exit(0));
