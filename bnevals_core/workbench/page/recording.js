// Changes to the list of steps. An action and the checks below it make a group, and new steps go after the shown one.
import { edit, flush, valueOf } from './saving.js';
import { alternatives, asSteps, currentSteps, goTo, isAction, ownPart } from './session.js';
import { counted, same, spelling, state, tell, update } from './state.js';

/** @import { Step } from './state.js' */

/** @param {Step[]} steps @param {{group?: string, delay?: number}} [options] */
export const setSteps = (steps, options) => edit(ownPart('steps'), steps, options);

/** The index after the last check of a group. @param {Step[]} steps @param {number} action */
export function endOfGroup(steps, action) {
  const next = steps.findIndex((step, index) => index > action && isAction(step));
  return next < 0 ? steps.length : next;
}

/** Adds an action, and shows the page after it. @param {Step} step @param {string} [group] */
export function record(step, group) {
  const steps = currentSteps();
  const at = endOfGroup(steps, state.at);
  setSteps(steps.toSpliced(at, 0, step), { group });
  goTo({ at });
  return at;
}

/** Where the shown group has this check, or -1. @param {Step} check */
export function placeOfCheck(check) {
  const steps = currentSteps();
  // It may find the same element in another way.
  const ways = [check.selector, ...(alternatives.get(spelling(check.selector)) ?? []).filter((way) => typeof way === 'object' && check.type !== 'selector_visible')];
  const isIt = (/** @type {Step} */ step) => ways.some((selector) => same(step, { ...check, selector }));
  return steps.slice(0, endOfGroup(steps, state.at)).findIndex((step, index) => index > state.at && isIt(step));
}

/** @param {Step} check */
export function toggleCheck(check) {
  const [steps, place] = [currentSteps(), placeOfCheck(check)];
  setSteps(place < 0 ? steps.toSpliced(endOfGroup(steps, state.at), 0, check) : steps.toSpliced(place, 1));
}

/** An action goes with its checks. @param {number} index */
export function remove(index) {
  const steps = currentSteps();
  const count = isAction(steps[index]) ? endOfGroup(steps, index) - index : 1;
  setSteps(steps.toSpliced(index, count));
  if (count > 1) tell(`Deleted the action and its ${counted(count - 1, 'check')}. Undo brings them back.`);
  goTo({ at: index - 1, editing: null });
}

/** Moves a check by one step, or a group past the next. @param {number} index @param {-1 | 1} way @returns {number} Its new index. */
export function move(index, way) {
  const steps = currentSteps();
  const isGroup = isAction(steps[index]);
  const end = isGroup ? endOfGroup(steps, index) : index + 1;
  const rest = steps.toSpliced(index, end - index);
  const pastGroup = way > 0 ? endOfGroup(rest, index) : rest.slice(0, index).findLastIndex(isAction);
  const to = isGroup ? pastGroup : index + way;
  if (to < 0 || to > rest.length || to === index) return index;
  setSteps(rest.toSpliced(to, 0, ...steps.slice(index, end)));
  goTo({ at: to, editing: null });
  return to;
}

/** Starts a hidden variant with the case's steps, and its data to change. */
export async function addVariant() {
  await flush();
  const variants = asSteps(valueOf('hidden'));
  const fields = { ...state.doc?.values, assertions: valueOf('assertions'), steps: valueOf('steps') };
  edit('hidden', [...variants, Object.fromEntries(Object.entries(fields).filter(([, value]) => value && Object.keys(value).length))]);
  await flush();
  goTo({ hidden: variants.length, tab: 'write' });
}

export async function removeVariant() {
  await flush();
  const variants = asSteps(valueOf('hidden')).filter((_, index) => index !== state.hidden);
  edit('hidden', variants.length ? variants : null);
  goTo({ hidden: null });
}

/** Nested assertions as a flat list. @param {Step[]} assertions @returns {Step[]} */
export const flattened = (assertions) =>
  assertions.flatMap((one) => {
    if (!one?.then) return [one];
    const { then, ...action } = one;
    return [action, ...flattened([then].flat())];
  });

/** Turns the shown variant's `assertions` into steps, in one edit. */
export function convertAssertions() {
  const group = `convert ${Date.now()}`;
  setSteps(flattened(asSteps(valueOf(ownPart('assertions')))), { group });
  edit(ownPart('assertions'), null, { group });
  update({ at: -1 });
}
