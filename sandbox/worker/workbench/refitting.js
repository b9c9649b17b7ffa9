// Fits a step that was written for other data to the page as it is.
import { describe, own, valueOf } from '../browser/elements.js';
import { focusedElement } from '../browser/tree.js';
import { broadLocators, locatorsFor, seenText } from './locating.js';
import { matchesOf, seenMatches } from './matching.js';

/** @import { Step } from './facts.js' */

/** @param {unknown} left @param {unknown} right */
const same = (left, right) => JSON.stringify(left) === JSON.stringify(right);

/** The step if some match has its value, and otherwise with the first's. @param {Step} step @param {unknown[]} values */
function withValue(step, values) {
  const holds = values.some((value) => same(value, step.value) || (step.value !== null && value === String(step.value)));
  return holds || !values.length ? step : { ...step, value: values[0] };
}

/** @type {Record<string, (step: Step) => Step>} */
const READERS = {
  selector_text: (step) => withValue(step, seenMatches(step.selector).map(seenText)),
  selector_value: (step) => withValue(step, matchesOf(step.selector).map(valueOf)),
  selector_style: (step) => withValue(step, matchesOf(step.selector).map((match) => getComputedStyle(match).getPropertyValue(step.name))),
  selector_attribute(step) {
    const values = matchesOf(step.selector).map((match) => describe(match, false).attributes[step.name] ?? null);
    return step.value === true && values.some((value) => value !== null) ? step : withValue(step, values.map((value) => (value === '' ? true : value)));
  },
  selector_texts: (step) => ({ ...step, values: seenMatches(step.selector).map(seenText) }),
  selector_count: (step) => (step.count === undefined ? step : { ...step, count: matchesOf(step.selector).length }),
  selector_visible(step) {
    const { value = true, ...rest } = step;
    const isThere = seenMatches(step.selector).length > 0;
    return isThere === value ? step : isThere ? rest : { ...rest, value: false };
  },
  selector_focused(step) {
    const active = focusedElement();
    const isElsewhere = active && active !== document.body && !matchesOf(step.selector).some((match) => own(active).contains(match));
    return isElsewhere ? { ...step, selector: locatorsFor(active)[0] } : step;
  },
};

/** @param {Step} step @param {string | null} place Where its element stood under the other data. */
export function refit(step, place) {
  const [standIn] = place && step.value !== false && !matchesOf(step.selector).length ? seenMatches(place) : [];
  if (standIn) {
    const isAboutText = step.type === 'selector_visible' && step.selector.text && !step.selector.role;
    const text = isAboutText && broadLocators(standIn).find((locator) => locator.text && !locator.role);
    step = { ...step, selector: text ? { ...step.selector, ...text } : locatorsFor(standIn)[0] };
  }
  return READERS[step.type]?.(step) ?? step;
}
