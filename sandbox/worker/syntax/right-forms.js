// How BaseNative says what a mistaken piece of a template meant. The validator's own advice is sometimes wrong.

const IF = '<template @if="…">';
const FOR = '<template @for="item of items; track item.id">';
const IN_A_FUNCTION = 'a function of the context';

/** What replaces the answer's text. The first row that matches is used. @type {[RegExp, string][]} */
const FORMS = [
  [/^(?:[vx]-|@)?else-? ?if\b.*|^\{[:{%]\s*el(?:se ?)?if.*/s, `<template @else>${IF}`],
  [/^(?:[vx]-|@|\{[:{%]\s*)else\b.*/s, '<template @else>'],
  [/^(?:[vx]-(?:if|show)|\*ngIf|@if)="([^"]*)"$/, '<template @if="$1">'],
  [/^(?:[vx]-for|\*ngFor|@for)="\W*(?:let )?(\w+)[^"]*? (?:in|of) ([^";]*)[^"]*"$/, '<template @for="$1 of $2; track $1">'],
  [/^(@(?:switch|case|default|empty)(?:="[^"]*")?)$/, '<template $1>'],
  [/^(?:@|\{\{?#|\{%-?\s*)(?:if|unless)\b.*|^&&.*/s, IF],
  [/^(?:@|\{\{?#|\{%-?\s*|[vx]-)(?:for|each)\b.*|^\.map\(.*/s, FOR],
  [/^(?:[vx]-model[\w.]*|\[\(ngModel\)\]|bind:value)="([\w$]+)"$/, ':value="$1()" @input="$1.set($$el.value)"'],
  [/^[vx]-text="([^"]*)"$/, '{{ $1 }}'],
  [/^(@\w+)\.prevent(?:="([^"]*)")?$/, '$1="$$event.preventDefault(); $2"'],
  [/^(@key\w+)\.enter="([^"]*)"$/, `$1="$$event.key === 'Enter' && $2"`],
  [/^(?:[vx]-on:|on:|\()(\w+)\)?="([^"]*)"$/, '@$1="$2"'],
  [/^(?:[vx]-bind:|\[)([\w-]+)\]?="([^"]*)"$/, ':$1="$2"'],
  [/^:class="\{\s*'?([\w-]+)'?\s*:\s*([^,"]*?)\s*\}"$/, `:class="$2 && '$1'"`],
  [/^className=/, 'class='],
  [/^htmlFor=/, 'for='],
  [/^\$?\{\s*([\w$.()]+)\s*\}$/, '{{ $1 }}'],
  [/^(@\w+=")\s*([\w$]+)(?:([+-])\3|\s*([+-])=\s*1)\s*;?"$/, '$1$2.set($2() $3$4 1)"'],
  [/^(@\w+=")\s*([\w$]+)\s*=\s*!\2\s*;?"$/, '$1$2.set(!$2())"'],
  [/^(@\w+=")\s*([\w$]+)\s*([-+*/])=\s*([\w$]+)\s*;?"$/, '$1$2.set($2() $3 $4)"'],
  [/^(@\w+=")\s*([\w$]+)\s*=(?![=>])\s*([^";=]*);?"$/, '$1$2.set($3)"'],
  [/^(@\w+=")\s*\(\)\s*=>\s*([^"{=]*")$/, '$1$2'],
  [/^[^=]*(?:="[^=]*)?\?\..*/s, 'a plain dot, which allows null'],
  [/.*=>.*/s, IN_A_FUNCTION],
];

const CODE = /"[^"]*"|\{\{.*\}\}/g;
const NAME_OR_STRING = /'[^']*'|(?<![\w$.])[\w$]+(?![\w$(]|\.(?:set|peek)\()/g;

/**
 * @param {string} text An attribute, an interpolation or the start of a block.
 * @param {Set<string>} signals
 * @returns {string} Empty if it is not known.
 */
export function rightForm(text, signals) {
  const row = FORMS.find(([pattern]) => pattern.test(text));
  if (!row) return '';
  const called = (/** @type {string} */ code) => code.replace(NAME_OR_STRING, (name) => (signals.has(name) ? `${name}()` : name));
  // Only what is taken from the answer can name a signal.
  return row[1].includes('$') ? text.replace(...row).replace(CODE, called) : text.replace(...row);
}
