// Fresh V8 realms, made from scripts that are compiled once. Only strings go in and come out.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import vm from 'node:vm';
import { checkOutputSize, Failure, Gap } from './limits.js';

/** @typedef {'render' | 'shim' | 'tools'} Kind */
/** @typedef {(message: Record<string, any>) => any} Realm */

/** @type {Partial<Record<Kind, vm.Script>>} */
const scripts = {};

/** A file that was built beside the worker. @param {string} name */
export const readBundle = (name) => readFileSync(join(__dirname, name), 'utf8');

/**
 * An expression whose value is the `Makers` of a case's functions. No realm can compile code by itself.
 * @param {Record<string, string>} functions
 */
export function makersSource(functions = {}) {
  const maker = (/** @type {string} */ code) => `function () { with (arguments[0]) return (() => { 'use strict'; return (${code}\n) })() }`;
  return `({${Object.entries(functions).map(([name, code]) => `${JSON.stringify(name)}: ${maker(code)}`)}})`;
}

/**
 * The value in a realm's reply, or else what went wrong there, thrown.
 * @param {unknown} reply
 */
export function readReply(reply) {
  if (typeof reply !== 'string') throw new Failure('the template broke its realm');
  const { value, tampered, gap, thrown } = JSON.parse(reply);
  if (tampered) throw new Failure(`the template tampered with its realm (${tampered})`);
  if (gap) throw new Gap(`the template needs ${gap}, which the sandbox lacks`, { cause: gap });
  if (thrown !== undefined) throw new Failure(String(thrown).slice(0, 1000));
  return value;
}

/**
 * @param {Kind} kind
 * @returns {Realm} Sends the realm a message and gives its answer.
 */
export function openRealm(kind) {
  scripts[kind] ??= new vm.Script(readBundle(`${kind}.js`), { filename: `${kind}.js` });
  // The global object must not lead to this realm's prototypes. Promise jobs get a queue of their own, which is never run.
  const context = vm.createContext(vm.constants?.DONT_CONTEXTIFY ?? Object.create(null), {
    codeGeneration: { strings: false, wasm: false },
    microtaskMode: 'afterEvaluate',
  });
  const answer = scripts[kind].runInContext(context);
  if (typeof answer !== 'function') throw new Gap(`the bundle ${kind}.js is damaged`);
  return (message) => {
    const text = JSON.stringify(message);
    const functions = message.data?.functions ?? {};
    const makers = Object.keys(functions).length ? vm.runInContext(makersSource(functions), context) : undefined;
    let reply;
    try {
      reply = answer(text, makers);
    } catch {
      // What was thrown belongs to the template, so it is not even looked at.
    }
    const value = readReply(reply);
    checkOutputSize(typeof value?.html === 'string' ? value.html : '');
    return value;
  };
}
