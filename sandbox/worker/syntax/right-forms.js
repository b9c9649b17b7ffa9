// How BaseNative says what a mistaken piece of a template meant. The validator's own advice is sometimes wrong.

const IF = '<template @if="…">';
const FOR = '<template @for="item of items; track item.id">';

/** @typedef {[RegExp, string][]} Forms What replaces the answer's text. The first row that matches is used. */

/** @type {Forms} */
const MARKUP = [
  [/^(?:[vx]-|@)?else-? ?if\b.*|^\{[:{%]\s*el(?:se ?)?if.*/s, `<template @else>${IF}`],
  [/^(?:[vx]-|@|\{[:{%]\s*)else\b.*/s, '<template @else>'],
  [/^(?:(?:[vx]|ng)-(?:if|show)|\*ngIf|@if)="([^"]*)"$/, '<template @if="$1">'],
  [/^(?:[vx]-for|\*ngFor|@for)="\W*(?:let )?(\w+)[^"]*? (?:in|of) ([^";]*)[^"]*"$/, '<template @for="$1 of $2; track $1">'],
  [/^(@(?:switch|case|default|empty)(?:="[^"]*")?)$/, '<template $1>'],
  [/^(?:@|\{\{?#|\{%-?\s*)(?:if|unless)\b.*|^&&.*/s, IF],
  [/^(?:@|\{\{?#|\{%-?\s*|[vx]-)(?:for|each)\b.*|^\.map\(.*/s, FOR],
  [/^(?:[vx]-model[\w.]*|\[\(ngModel\)\]|bind:value)="([\w$]+)"$/, ':value="$1()" @input="$1.set($$el.value)"'],
  [/^[vx]-text="([^"]*)"$/, '{{ $1 }}'],
  [/^(@\w+)\.prevent(?:="([^"]*)")?$/, '$1="$$event.preventDefault(); $2"'],
  [/^(@key\w+)\.enter="([^"]*)"$/, `$1="$$event.key === 'Enter' && $2"`],
  [/^(?:[vx]-on:|on:|\()([a-z]+)\)?="([^"]*)"$/, '@$1="$2"'],
  [/^(?:[vx]-bind:|\[)([\w-]+)\]?="([^"]*)"$/, ':$1="$2"'],
  [/^:class="\{\s*'?([\w-]+)'?\s*:\s*([^,"]*?)\s*\}"$/, `:class="$2 && '$1'"`],
  [/^className=/, 'class='],
  [/^htmlFor=/, 'for='],
  [/^\$?\{\s*([\w$.()]+)\s*\}$/, '{{ $1 }}'],
];

/** @type {Forms} */
const EXPRESSIONS = [
  [/^(:[\w-]+=")\{\{\s*([^{}]*?)\s*\}\}"$/, '$1$2"'],
  [/^(@\w+=")\s*([\w$]+)(?:([+-])\3|\s*([+-])=\s*1)\s*;?"$/, '$1$2.set($2() $3$4 1)"'],
  [/^(@\w+=")\s*([\w$]+)\s*=\s*!\2\s*;?"$/, '$1$2.set(!$2())"'],
  [/^(@\w+=")\s*([\w$]+)\s*([-+*/])=\s*([\w$]+)\s*;?"$/, '$1$2.set($2() $3 $4)"'],
  [/^(@\w+=")\s*([\w$]+)\s*=(?![=>])\s*([^";=]*);?"$/, '$1$2.set($3)"'],
  [/^(@\w+=")\s*\(\)\s*=>\s*([^"{=]*")$/, '$1$2'],
  [/.*=>.*/s, 'a function of the context'],
];

/** @type {Record<string, string>} */
const ORPHANS = {
  '@else': '<template @if="…">…</template><template @else>',
  '@empty': '<template @for="…">…</template><template @empty>',
  '@case': '<template @switch="…"><template @case="…">',
  '@default': '<template @switch="…"><template @default>',
};

const CODE = /"[^"]*"|\{\{.*\}\}/g;
const NAME_OR_STRING = /'[^']*'|(?<![\w$.])[\w$]+(?![\w$(]|\.(?:set|peek)\()/g;

/**
 * @param {string} cause Its name.
 * @param {string} text An attribute, an interpolation or the start of a block.
 * @param {Set<string>} callable The case's signals and functions.
 * @returns {string} Empty if it is not known.
 */
export function rightForm(cause, text, callable) {
  if (cause === 'BN_E_ORPHAN_BRANCH') return ORPHANS[text.split('=')[0]] ?? '';
  // Its form is right, and its value wrong.
  if (cause === 'BN_FOR_NON_ARRAY') return '';
  const isExpression = cause.includes('_EXPR_');
  const row = (isExpression ? EXPRESSIONS : MARKUP).find(([pattern]) => pattern.test(text));
  // A plain dot allows null.
  const mended = (row ? text.replace(...row) : text).replaceAll('?.', '.').replaceAll(' ?? ', ' || ');
  if (mended === text || !(row || isExpression)) return '';
  const called = (/** @type {string} */ code) => code.replace(NAME_OR_STRING, (name) => (callable.has(name) ? `${name}()` : name));
  // Only what is taken from the answer can hold the case's names.
  return row?.[1].includes('$') === false ? mended : mended.replace(CODE, called);
}
