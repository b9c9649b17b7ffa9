// Names the other frameworks whose syntax a template uses.
import { foreignText } from './idioms/text.js';
import { foreignBraces } from './idioms/braces.js';
import { foreignCalls, foreignImports } from './idioms/scripts.js';
import { foreignExpressions } from './idioms/expressions.js';
import { foreignTags } from './idioms/tags.js';
import { regionsOf } from './regions.js';

/** @import {Finding, Framework} from './idioms/origins.js' */

const LOOP_NAME = /(?<![\w$])[\w$]+(?=\s+(?:of|in)\s)/;

/**
 * @param {string} template
 * @param {string[]} names Those that the case defines: context, signals, computeds and handlers.
 * @returns {string[]} Sorted, and empty for a template without drift.
 */
export function findDrift(template, names = []) {
  const origins = [...new Set(foreignSyntax(template, names).map(({ origin }) => origin))];
  /** @type {Set<Framework>} */
  const frameworks = new Set(origins.filter((origin) => typeof origin === 'string'));
  const shared = origins.filter((origin) => typeof origin !== 'string');
  // Those that point to a framework go first, as it may explain those that point to none.
  shared.sort((a, b) => Number(a.alone === 'other') - Number(b.alone === 'other'));
  for (const { among, alone } of shared) {
    if (!among.some((framework) => frameworks.has(framework))) frameworks.add(alone);
  }
  return [...frameworks].sort();
}

/**
 * Each use of foreign syntax, with where it starts.
 * @param {string} template @param {string[]} names @returns {Finding[]}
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
