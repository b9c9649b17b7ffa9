// Finds other frameworks' imports, and calls of their hooks, runes and reactive helpers.
import { codeOf, placeAt, regionsOf } from '../regions.js';
import { lookUp } from './origins.js';

/** @import {Framework, Row, Use} from './origins.js' */

/** @type {[Framework, string[]][]} BaseNative has its own `signal`, `computed`, `effect` and `batch`. */
const FUNCTIONS = [
  [
    'vue',
    ['ref', 'shallowRef', 'reactive', 'watchEffect', 'onMounted', 'defineProps', 'defineEmits', 'defineComponent'],
  ],
  [
    'react',
    ['useState', 'useEffect', 'useMemo', 'useRef', 'useCallback', 'useReducer', 'useContext', 'useLayoutEffect'],
  ],
  ['svelte', ['$state', '$derived', '$effect', '$props', '$bindable']],
  ['solid', ['createSignal', 'createEffect', 'createMemo', 'createResource']],
];
const FRAMEWORK_OF = new Map(FUNCTIONS.flatMap(([framework, names]) => names.map((name) => [name, framework])));
const ANY_NAME = [...FRAMEWORK_OF.keys()].join('|').replaceAll('$', '\\$');

const CALL = new RegExp(
  String.raw`(?<![\w$])(${ANY_NAME})(?=(?:\.(?:by|raw|pre))?(?:<[^()\n]{1,80}>)?\s*\((.{0,60}))`,
  'g',
);
const DEFINITION = new RegExp(String.raw`\b(?:function|const|let|var)\s+(${ANY_NAME})(?![\w$])`, 'g');
const IMPORT = /\bimport\b([\w$*{},\s]{1,300}?\bfrom\s*| )["']([^"'\n]{1,200})["']/g;

/** @type {Row[]} */
const PACKAGES = [
  [/(?:^|\/)vue(?:$|[/@])/, 'vue'],
  [/(?:^|\/)react(?:$|[/@-])/, 'react'],
  [/(?:^|\/)svelte(?:$|[/@])/, 'svelte'],
  [/(?:^|\/)solid-js(?:$|[/@])/, 'solid'],
  [/(?:^|\/)lit(?:$|[/@-])/, 'lit'],
  [/^@angular\//, 'angular'],
  [/(?:^|\/)alpinejs(?:$|[/@])/, 'alpine'],
];

const METHOD_OF_ANOTHER = /(?<!\b(?:React|Vue))\.\s*$|#$/;
const METHOD_BODY = /^[\w$, ]*\)\s*\{/;
// Outside a script, only these show a call to be code and not a word in a sentence.
const STATEMENT_BEFORE = /(?:\b(?:const|let|var)\s[^=;<>]+=|\{)\s*$|\b(?:React|Vue)\.$/;
const CALLBACK_AFTER = /^\s*(?:async\s*)?(?:\(\)\s*=>|function\b)/;

/** @param {string} template @returns {Generator<Use>} */
export function* foreignImports(template) {
  for (const { 2: source, index } of template.matchAll(IMPORT)) {
    const origin = lookUp(PACKAGES, source)?.origin;
    if (origin && ['script', 'text'].includes(placeAt(template, index)))
      yield { origin, idiom: `import from ${origin}`, start: index };
  }
}

/** @param {string} template @param {Set<string>} names @returns {Generator<Use>} */
export function* foreignCalls(template, names) {
  /** @type {Set<string> | undefined} */
  let own;
  for (const { 1: name, 2: after, index } of template.matchAll(CALL)) {
    own ??= ownFunctions(template);
    const before = template.slice(Math.max(0, index - 100), index);
    if (own.has(name) || METHOD_OF_ANOTHER.test(before)) continue;
    const place = placeAt(template, index);
    const isCall =
      (place === 'text' && isStatement(before, template[index + name.length], after)) ||
      (place === 'script' && !METHOD_BODY.test(after)) ||
      ((place === 'directive' || place === 'interpolation') && !names.has(name));
    if (isCall) yield { origin: /** @type {Framework} */ (FRAMEWORK_OF.get(name)), idiom: `${name}()`, start: index };
  }
}

/** @param {string} before @param {string} next The character after the name. @param {string} after */
function isStatement(before, next, after) {
  const fillsLine = next === '(' && /(?:^|\n) *$/.test(before) && /^[^()<]*\);\s*$/.test(after);
  return fillsLine || STATEMENT_BEFORE.test(before) || CALLBACK_AFTER.test(after);
}

/** The names that the template's scripts define, or import from an unrelated library. @param {string} template */
function ownFunctions(template) {
  const scripts = regionsOf(template).filter(({ kind }) => kind === 'script');
  const defined = scripts.flatMap((script) =>
    [...codeOf(template, script).matchAll(DEFINITION)].map(([, name]) => name),
  );
  const imported = [...template.matchAll(IMPORT)]
    .filter(([, , source]) => !/basenative/i.test(source) && !lookUp(PACKAGES, source))
    .flatMap(([, list]) => list.match(/[\w$]+/g) ?? []);
  return new Set([...defined, ...imported]);
}
