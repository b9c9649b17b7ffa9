// Finds other frameworks' syntax inside `{{ }}` and in the values of directives.
import { codeOf, isExpression, regionsOf } from '../regions.js';
import { BARE_ELSE, FILTER, TRIMMED_SPACE, TRIPLE_BRACES, lookUp } from './origins.js';

/** @import {Row, Use} from './origins.js' */

/** @type {Row[]} None of these is a BaseNative expression. They read it trimmed, with strings blanked. */
const INTERPOLATIONS = [
  [/^~?\s*(?:[#^/>&]\s*[A-Za-z_][^/]*$|>\s*[\w/-]+$|\^$|@(?:index|key|first|last|root)\b|\.\.\/|\.$)/, 'handlebars', '{{#…}}'],
  [/^!--[^]*--$|^!\s+\w+\s+\w|^~|~$/, 'handlebars', '{{! }} or {{~ ~}}'],
  [/^\{\s*[\w.]+$/, TRIPLE_BRACES, '{{{…}}}'],
  [/^else\s+if\s+[\w(]/, BARE_ELSE, '{{else if}}'],
  [/^(?:-\s*)?(?:(?:if|range|with|template|define|block)\s+[\w$.\0]|\.[A-Za-z])/, 'other', '{{ .Field }} or {{ range }}'],
  [/^\$\w+->/, 'other', '{{ $a->b }}'],
  [/^(?=[^]*[\w)\]\0]\sif\s)[^]*\selse\s|\sis\s+(?:not\s+)?(?:defined|none)\b/, 'jinja', '{{ a if b else c }} or {{ a is defined }}'],
  [/^-[^]*[^-]-$/, TRIMMED_SPACE, '{{- -}}'],
];

/** @type {Row[]} These are BaseNative too, if the case defines the name that they start with. */
const RESERVED = [
  [/^else$/, BARE_ELSE, '{{else}}'],
  [/^this$/, 'handlebars', '{{this}}'],
  [/^(?:loop\.(?:index0?|first|last|length)|forloop\.\w+)\b/, 'jinja', '{{ loop.… }}'],
];

// A pipe between slashes is an alternative in a regular expression.
const PIPE = /[^|]\|\s*[A-Za-z_]/;
const REGEX_LITERAL = /(?:^|[(,!&|?:] ?)\/[^/]*\/?/g;

/** @param {string} template @param {Set<string>} names @returns {Generator<Use>} */
export function* foreignExpressions(template, names) {
  for (const region of regionsOf(template)) {
    if (!isExpression(region)) continue;
    const code = codeOf(template, region).trim();
    const use = region.kind === 'interpolation' ? interpolationIdiom(code, names) : undefined;
    if (use) yield { ...use, start: region.start };
    else if (PIPE.test(code) && PIPE.test(code.replace(REGEX_LITERAL, ' ')))
      yield { origin: FILTER, idiom: '… | filter', start: region.start };
  }
}

/** @param {string} code @param {Set<string>} names */
function interpolationIdiom(code, names) {
  const reserved = lookUp(RESERVED, code);
  return reserved && !names.has(code.split('.')[0]) ? reserved : lookUp(INTERPOLATIONS, code);
}
