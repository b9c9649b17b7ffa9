// Fresh V8 realms, made from scripts that are compiled once. Only strings go in and come out.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import vm from 'node:vm';
import { checkOutputSize, Failure, Gap } from './limits.js';

/** @typedef {'render' | 'hydrate' | 'tools'} Kind */
/** @typedef {(message: object) => any} Realm */

/** @type {Partial<Record<Kind, vm.Script>>} */
const scripts = {};

/**
 * @param {Kind} kind
 * @returns {Realm} Sends the realm a message and gives its answer.
 */
export function openRealm(kind) {
  scripts[kind] ??= new vm.Script(readFileSync(join(__dirname, `${kind}.js`), 'utf8'), { filename: `${kind}.js` });
  // The global object must not lead to this realm's prototypes. Promise jobs get a queue of their own, which is never run.
  const context = vm.createContext(vm.constants?.DONT_CONTEXTIFY ?? Object.create(null), {
    codeGeneration: { strings: false, wasm: false },
    microtaskMode: 'afterEvaluate',
  });
  const answer = scripts[kind].runInContext(context);
  return (message) => {
    const text = JSON.stringify(message);
    let reply;
    try {
      reply = answer(text);
    } catch {
      // What was thrown belongs to the template, so it is not even looked at.
    }
    if (typeof reply !== 'string') throw new Failure('the template broke its realm');
    const { value, tampered, gap, thrown } = JSON.parse(reply);
    if (tampered) throw new Failure(`the template tampered with its realm (${tampered})`);
    if (gap) throw new Gap(`the template needs ${gap}, which the sandbox's DOM lacks`);
    if (thrown !== undefined) throw new Failure(String(thrown).slice(0, 1000));
    checkOutputSize(typeof value?.html === 'string' ? value.html : '');
    return value;
  };
}
