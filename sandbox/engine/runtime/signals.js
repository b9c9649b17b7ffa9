// Signals, computeds and effects, with the queue that settles them after a write.

import { CodedError } from './shared/diagnostics.js';

/**
 * @template T
 * @typedef {(() => T) & {set: (next: T | ((old: T) => T)) => void, peek: () => T}} Signal
 */

/** @typedef {(() => void) & {dispose: () => void}} Effect */

const MAX_ROUNDS = 10_000;

/** @type {Set<Reaction>} */
const staleComputeds = new Set();
/** @type {Set<Reaction>} */
const staleEffects = new Set();
/** @type {Reaction | null} */
let current = null;
/** How many batches are open. Settling counts as one, so that a write made by an effect joins the queue. */
let holds = 0;
/** How many times the reaction now being settled has run since the write. */
let round = 0;

/** A function that runs again when a signal it read changes. */
class Reaction {
  /**
   * @param {() => unknown} body
   * @param {Set<Reaction>} queue Where it waits when stale.
   */
  constructor(body, queue) {
    this.body = body;
    this.queue = queue;
    /** @type {Set<Set<Reaction>>} The reader lists that it is on. */
    this.sources = new Set();
    /** @type {unknown} */
    this.cleanup = undefined;
    this.running = false;
    this.overtaken = false;
    this.disposed = false;
  }

  run() {
    if (this.disposed) return;
    if (this.running) {
      // Something that it set off has changed what it read. It finishes first, then goes again.
      this.overtaken = true;
      return;
    }
    this.release();
    this.running = true;
    try {
      this.cleanup = runAs(this, this.body);
    } finally {
      this.running = false;
    }
    if (this.disposed) this.release();
    else if (this.overtaken) {
      this.overtaken = false;
      this.queue.add(this);
      settle();
    }
  }

  release() {
    for (const readers of this.sources) readers.delete(this);
    this.sources.clear();
    const { cleanup } = this;
    this.cleanup = undefined;
    if (typeof cleanup === 'function') runAs(null, cleanup);
  }

  dispose() {
    this.disposed = true;
    this.release();
  }
}

/**
 * @param {Reaction | null} reader Who subscribes to the signals that `body` reads.
 * @param {Function} body
 */
function runAs(reader, body) {
  const outer = current;
  current = reader;
  try {
    return body();
  } finally {
    current = outer;
  }
}

/** Runs what is stale, computeds ahead of effects. One that throws does not hold up the others. */
function settle() {
  if (holds > 0 || staleComputeds.size + staleEffects.size === 0) return;
  /** @type {Map<Reaction, number>} */
  const rounds = new Map();
  /** @type {unknown[]} */
  const errors = [];

  /** @param {Reaction} reaction */
  const run = (reaction) => {
    reaction.queue.delete(reaction);
    round = (rounds.get(reaction) ?? 0) + 1;
    rounds.set(reaction, round);
    try {
      reaction.run();
    } catch (error) {
      errors.push(error);
    }
  };

  holds++;
  try {
    // A set's iterator also visits what is added on the way.
    staleComputeds.forEach(run);
    for (const reaction of staleEffects) {
      run(reaction);
      staleComputeds.forEach(run);
    }
  } finally {
    holds--;
    round = 0;
  }
  if (errors.length) throw errors[0];
}

/**
 * @template T
 * @param {T} value
 * @returns {Signal<T>}
 */
export function signal(value) {
  /** @type {Set<Reaction>} */
  const readers = new Set();
  // A template that forgets to call a signal can print its name. As a key, the name survives minifying.
  const { accessor } = {
    accessor: () => {
      if (current) {
        readers.add(current);
        current.sources.add(readers);
      }
      return value;
    },
  };
  return Object.assign(accessor, {
    /** @param {any} next */
    set(next) {
      const resolved = typeof next === 'function' ? next(value) : next;
      if (resolved === value) return;
      value = resolved;
      // Thrown from the write, where a binding turns it into a diagnostic.
      if (round > MAX_ROUNDS) throw new CodedError('BN_EFFECT_LOOP', 'effects keep setting each other off');
      const loops = current !== null && readers.has(current);
      for (const reader of readers) if (reader !== current) reader.queue.add(reader);
      settle();
      if (loops) throw new CodedError('BN_EFFECT_LOOP', 'an effect changed a signal that it had read');
    },
    peek: () => value,
  });
}

/**
 * A signal that is worked out at once, and again whenever its inputs change.
 * @template T
 * @param {() => T} derive
 * @returns {Signal<T>}
 */
export function computed(derive) {
  const result = signal(/** @type {T} */ (undefined));
  new Reaction(() => {
    const value = derive();
    result.set(() => value);
  }, staleComputeds).run();
  return result;
}

/**
 * @param {() => unknown} body A function that it returns is called before the next run and on disposal.
 * @returns {Effect}
 */
export function effect(body) {
  const reaction = new Reaction(body, staleEffects);
  reaction.run();
  return Object.assign(() => reaction.run(), { dispose: () => reaction.dispose() });
}

/**
 * Holds computeds and effects back until the outermost batch ends.
 * @template T
 * @param {() => T} body
 * @returns {T}
 */
export function batch(body) {
  holds++;
  try {
    return body();
  } finally {
    holds--;
    settle();
  }
}
