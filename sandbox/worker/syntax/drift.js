// Finds the syntax of other frameworks in a template, and says whose it is.
import { linesOf } from './edits.js';
import { foreignText } from './idioms/text.js';
import { foreignBraces } from './idioms/braces.js';
import { foreignCalls, foreignImports } from './idioms/scripts.js';
import { foreignExpressions } from './idioms/expressions.js';
import { foreignTags } from './idioms/tags.js';
import { regionAt, regionsOf } from './regions.js';

/** @import {Framework, Origin, Use} from './idioms/origins.js' */

const LOOP_NAME = /(?<![\w$])[\w$]+(?=\s+(?:of|in)\s)/;
const MOST_IDIOMS = 200;

/** Up to 60 whole characters of the first line. @param {string} text */
const beginning = (text) => /^.{0,60}/u.exec(text.trimStart())?.[0] ?? '';

/**
 * @param {string} template
 * @param {string[]} names Those that the case defines: context, signals, computeds and handlers.
 * @returns {{drift: string[], idioms: {framework: string, name: string, line: number, col: number, text: string}[]}}
 *   The frameworks, sorted, and the first uses of their syntax, in the template's order.
 */
export const readDrift = (template, names = []) => driftOf(template, foreignSyntax(template, names));

/**
 * The same for an app, whose scripts are JavaScript of its own: of them, only the imports count.
 * @param {string} app @param {string[]} names
 */
export function readAppDrift(app, names = []) {
  const inMarkup = foreignSyntax(app, names).filter(({ start }) => regionAt(app, start)?.kind !== 'script');
  const imports = [...foreignImports(app)].filter(({ start }) => regionAt(app, start)?.kind === 'script');
  return driftOf(app, [...inMarkup, ...imports]);
}

/** @param {string} template @param {Use[]} uses */
function driftOf(template, uses) {
  if (uses.length === 0) return { drift: [], idioms: [] };
  const frameworkOf = attribute(uses.map(({ origin }) => origin));
  const { positionOf } = linesOf(template);
  const idioms = uses
    .sort((a, b) => a.start - b.start)
    .slice(0, MOST_IDIOMS)
    .map(({ origin, idiom, start }) => ({
      framework: /** @type {Framework} */ (frameworkOf.get(origin)),
      name: beginning(idiom),
      ...positionOf(start),
      text: beginning(template.slice(start, start + 200)),
    }));
  return { drift: [...new Set(frameworkOf.values())].sort(), idioms };
}

/**
 * The framework that each origin stands for in one template. A shared idiom goes to one that the template shows anyway.
 * @param {Origin[]} origins
 */
function attribute(origins) {
  /** @type {Map<Origin, Framework>} */
  const frameworkOf = new Map(origins.filter((origin) => typeof origin === 'string').map((name) => [name, name]));
  const shared = [...new Set(origins)].filter((origin) => typeof origin !== 'string');
  // Those that point to a framework go first, as it may explain those that point to none.
  shared.sort((a, b) => Number(a.alone === 'other') - Number(b.alone === 'other'));
  for (const origin of shared) {
    const shown = new Set(frameworkOf.values());
    frameworkOf.set(origin, origin.among.find((framework) => shown.has(framework)) ?? origin.alone);
  }
  return frameworkOf;
}

/**
 * Each use of foreign syntax, with where it starts.
 * @param {string} template @param {string[]} names @returns {Use[]}
 */
export function foreignSyntax(template, names) {
  const known = new Set([...names, ...loopNames(template)]);
  return [
    ...foreignTags(template),
    ...foreignText(template),
    ...foreignExpressions(template, known),
    ...foreignBraces(template, known),
    ...foreignCalls(template, known),
    ...foreignImports(template),
  ];
}

/** @param {string} template */
function loopNames(template) {
  return regionsOf(template).flatMap(({ attribute }) =>
    attribute?.name === '@for' ? (attribute.value?.match(LOOP_NAME) ?? []) : [],
  );
}
