// Runs one step of the engine as the recorded vectors did, to measure agreement. No worker that scores has these jobs.
import { validateTemplate } from '@basenative/validate';
import { Failure } from '../limits.js';
import { openRealm } from '../realms.js';
import { ATTRIBUTES, ELEMENTS, EVENTS, INPUT_TYPES, LAYOUT_STYLES, STYLES } from '../shim/list.js';
import { parseInDiv } from '../tree/parse.js';

/** @import { Dom, Snapshot } from '../protocol.js' */

/** @param {Snapshot[]} nodes @returns {unknown} */
const withSortedAttributes = (nodes) =>
  nodes.map((node) =>
    typeof node === 'string' || 'comment' in node ? node : [node.tag, node.attributes.toSorted(), withSortedAttributes(node.children)],
  );

/** @param {any} step */
function toAction({ set, click, input, submit, value }) {
  if (set !== undefined) return { kind: 'SetSignal', signal: set, value };
  return { kind: click ? 'Click' : input ? 'Input' : 'Submit', selector: click ?? input ?? submit, value };
}

/**
 * Mounts a vector's template and takes its steps. Only the browser reads the values of controls.
 * @param {any} row
 * @param {Dom} dom
 */
async function play({ template, context, state, steps }, dom) {
  const actions = steps.map(toAction);
  dom.admit([{ data: {}, assertions: [actions] }]);
  const page = dom.page(template, { context, state });
  /** @type {unknown[]} */
  const controls = [];
  const readControls = async () => {
    if (dom.name === 'browser') controls.push(await page.ask({ kind: 'ReadValues', selector: 'input, textarea, select', withHidden: true }));
  };
  const signals = [];
  try {
    await page.start();
    await readControls();
    for (const action of actions) {
      await page.ask(action);
      await readControls();
    }
    for (const signal of Object.keys(state)) signals.push([signal, await page.ask({ kind: 'ReadSignal', signal })]);
  } catch (thrown) {
    if (!(thrown instanceof Failure)) throw thrown;
    return { dom: page.dom, error: true, judged_by: dom.name };
  }
  const diagnostics = page.notes.map(({ code }) => code);
  return { dom: page.dom, controls, state_after: Object.fromEntries(signals), error: false, diagnostics, judged_by: dom.name };
}

/** @type {Record<string, (job: any, dom: Dom) => unknown>} */
export const PROBES = {
  'probe-validate'({ template, context }) {
    const { valid, diagnostics } = validateTemplate(template, { context });
    return { valid, diagnostics: diagnostics.map(({ code, severity, span }) => ({ code, severity, ...span })) };
  },
  'probe-render'({ template, context, signals }) {
    try {
      const { html, notes } = openRealm('render')({ template, data: { context, state: signals } });
      return { html, error: false, diagnostics: notes.map((/** @type {{code: string}} */ note) => note.code) };
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown;
      return { error: true };
    }
  },
  'probe-hydrate': play,
  'probe-list': () => ({
    elements: [...ELEMENTS],
    attributes: [...ATTRIBUTES],
    types: [...INPUT_TYPES],
    events: [...EVENTS],
    styles: [...STYLES, ...LAYOUT_STYLES],
  }),
  /** @param {{sources: string[]}} job */
  'probe-trees': ({ sources }) => sources.map((source) => withSortedAttributes(parseInDiv(source))),
};
