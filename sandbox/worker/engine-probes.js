// Runs one step of the engine as the recorded vectors did, to measure how far two engines agree.
import { validateTemplate } from '@basenative/validate';
import { Failure } from './limits.js';
import { parseInDiv } from './page/parse.js';
import { LivePage } from './page/views.js';
import { openRealm } from './realms.js';

/** @typedef {import('./page/snapshot.js').Snapshot} Snapshot */

/** @param {{code: string}[]} notes */
const codes = (notes) => notes.map(({ code }) => code);

/** @param {any} step */
function toAction({ set, click, input, submit, value }) {
  if (set !== undefined) return { kind: 'SetSignal', signal: set, value };
  return { kind: click ? 'Click' : input ? 'Input' : 'Submit', selector: click ?? input ?? submit, value };
}

/**
 * Mounts a vector's template and takes its steps.
 * @param {any} row
 * @param {LivePage} page
 */
export function play({ template, context, state, steps }, page) {
  const controls = [];
  let error = false;
  try {
    page.mount(template, { context, state });
    controls.push(page.read({ kind: 'ReadControls' }));
    for (const step of steps) {
      page.act(toAction(step));
      controls.push(page.read({ kind: 'ReadControls' }));
    }
  } catch (thrown) {
    if (!(thrown instanceof Failure)) throw thrown;
    error = true;
  }
  const after = Object.keys(state).map((signal) => [signal, page.read({ kind: 'ReadSignal', signal })]);
  return { dom: page.dom, controls, state_after: Object.fromEntries(after), error, diagnostics: codes(page.notes) };
}

/** @param {Snapshot[]} nodes @returns {unknown} */
const withSortedAttributes = (nodes) =>
  nodes.map((node) =>
    typeof node === 'string' || 'comment' in node ? node : [node.tag, node.attributes.toSorted(), withSortedAttributes(node.children)],
  );

/** @type {Record<string, (job: any) => unknown>} */
export const PROBES = {
  'probe-validate'({ template, context }) {
    const { valid, diagnostics } = validateTemplate(template, { context });
    return { valid, diagnostics: diagnostics.map(({ code, severity, span }) => ({ code, severity, ...span })) };
  },
  'probe-render'({ template, context, signals }) {
    try {
      const { html, notes } = openRealm('render')({ template, data: { context, state: signals } });
      return { html, error: false, diagnostics: codes(notes) };
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown;
      return { error: true };
    }
  },
  'probe-hydrate': (row) => play(row, new LivePage()),
  /** @param {{sources: string[]}} job */
  'probe-trees': ({ sources }) => sources.map((source) => withSortedAttributes(parseInDiv(source))),
};
