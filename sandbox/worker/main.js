// The sandbox's process: passes lines between the host and the thread that does the jobs, and polices that thread.
// It runs no template, so it still answers when one loops for ever. Each job gets one reply, in order.
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Worker } from 'node:worker_threads';
import { CPU_SECONDS, HEAP_MEGABYTES, MEMORY_BYTES } from './limits.js';

const WATCH_MS = 20;
const HEARTBEAT_CPU_SECONDS = 0.25;
const OUT_OF_MEMORY = 'it ran out of memory (512 MiB)';

const thread = new Worker(join(__dirname, 'thread.cjs'), {
  // Dead realms are collected only when the heap is under pressure.
  // Node 24 would reserve more room for compiled code than bubblewrap's limit on data allows.
  resourceLimits: { maxOldGenerationSizeMb: HEAP_MEGABYTES, maxYoungGenerationSizeMb: 32, codeRangeSizeMb: 64 },
});

let unanswered = 0;
let jobStart = 0;
let lastHeartbeat = 0;
let stopping = false;
/** Replies not yet written. Each write wakes several processes, so while more are coming they wait for the next watch. */
let held = '';
/** @type {NodeJS.Timeout | undefined} */
let watcher;

// CPU time, not the clock, so that a busy machine cannot turn a pass into a fail.
function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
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
  const now = cpuSeconds();
  if (unanswered === 0) {
    clearInterval(watcher);
    watcher = undefined;
  } else if (now - jobStart > CPU_SECONDS) stop({ limit: `it used more than ${CPU_SECONDS} s of CPU` });
  else if (process.memoryUsage.rss() > MEMORY_BYTES) stop({ limit: OUT_OF_MEMORY });
  else if (now - lastHeartbeat > HEARTBEAT_CPU_SECONDS) {
    // Tells the host that this is work and not a stall.
    lastHeartbeat = now;
    process.stdout.write('{"progress":{}}\n');
  }
}

thread.on('message', (/** @type {string} */ line) => {
  if (stopping) return;
  held += `${line}\n`;
  if (line.startsWith('{"progress"')) return flush();
  jobStart = lastHeartbeat = cpuSeconds();
  if (--unanswered === 0) flush();
});
thread.on('error', (/** @type {NodeJS.ErrnoException} */ error) =>
  stop(error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? { limit: OUT_OF_MEMORY } : { fault: String(error.stack) }),
);

createInterface({ input: process.stdin })
  .on('line', (line) => {
    if (unanswered++ === 0) jobStart = lastHeartbeat = cpuSeconds();
    watcher ??= setInterval(watch, WATCH_MS);
    thread.postMessage(line);
  })
  // However the host ends, its end of the pipe closes.
  .on('close', () => process.exit(0));
