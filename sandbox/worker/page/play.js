// Takes the steps of a recorded hydration vector.
import { Failure } from '../limits.js';

/** @param {any} step */
function toAction({ set, click, input, submit, value }) {
  if (set !== undefined) return { kind: 'SetSignal', signal: set, value };
  return { kind: click ? 'Click' : input ? 'Input' : 'Submit', selector: click ?? input ?? submit, value };
}

/**
 * Mounts a vector's template and takes its steps.
 * @param {any} row
 * @param {Pick<import('./views.js').LivePage, 'mount' | 'act' | 'read' | 'dom' | 'notes'>} page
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
  const diagnostics = page.notes.map(({ code }) => code);
  return { dom: page.dom, controls, state_after: Object.fromEntries(after), error, diagnostics };
}
