// Finds other frameworks' syntax inside `{{ }}` and in the values of directives.
import { codeOf, isExpression, regionsOf } from '../regions.js';
import { BARE_ELSE, FILTER, TRIMMED_SPACE, TRIPLE_BRACES, lookUp } from './origins.js';

/** @import {Finding, Origin} from './origins.js' */

/** @type {[RegExp, Origin][]} None of these is a BaseNative expression. They read it trimmed, with strings blanked. */
const INTERPOLATIONS = [
  [/^~?\s*(?:[#^/>&]\s*[A-Za-z_][^/]*$|>\s*[\w/-]+$|\^$|@(?:index|key|first|last|root)\b|\.\.\/|\.$)/, 'handlebars'],
  [/^!--[^]*--$|^!\s+\w+\s+\w|^~|~$/, 'handlebars'],
  [/^\{\s*[\w.]+$/, TRIPLE_BRACES],
  [/^else\s+if\s+[\w(]/, BARE_ELSE],
  [/^(?:-\s*)?(?:(?:if|range|with|template|define|block)\s+[\w$.\0]|\.[A-Za-z])/, 'other'],
  [/^\$\w+->/, 'other'],
  [/^(?=[^]*[\w)\]\0]\sif\s)[^]*\selse\s|\sis\s+(?:not\s+)?(?:defined|none)\b/, 'jinja'],
  [/^-[^]*[^-]-$/, TRIMMED_SPACE],
];

/** @type {[RegExp, Origin][]} These are BaseNative too, if the case defines the name that they start with. */
const RESERVED = [
  [/^else$/, BARE_ELSE],
  [/^this$/, 'handlebars'],
  [/^(?:loop\.(?:index0?|first|last|length)|forloop\.\w+)\b/, 'jinja'],
];

// A pipe between slashes is an alternative in a regular expression.
const PIPE = /[^|]\|\s*[A-Za-z_]/;
const REGEX_LITERAL = /(?:^|[(,!&|?:] ?)\/[^/]*\/?/g;

/** @param {string} template @param {Set<string>} names @returns {Generator<Finding>} */
export function* foreignExpressions(template, names) {
  for (const region of regionsOf(template)) {
    if (!isExpression(region)) continue;
    const code = codeOf(template, region).trim();
    const origin = region.kind === 'interpolation' ? interpolationOrigin(code, names) : undefined;
    if (origin) yield { origin, start: region.start };
    else if (PIPE.test(code) && PIPE.test(code.replace(REGEX_LITERAL, ' ')))
      yield { origin: FILTER, start: region.start };
  }
}

/** @param {string} code @param {Set<string>} names */
function interpolationOrigin(code, names) {
  const reserved = lookUp(RESERVED, code);
  return reserved && !names.has(code.split('.')[0]) ? reserved : lookUp(INTERPOLATIONS, code);
}
