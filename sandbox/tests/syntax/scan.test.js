import assert from 'node:assert/strict';
import { test } from 'node:test';

import { parseFragment } from 'parse5';

import { attributeNames } from '../../worker/syntax/attributes.js';
import { chooser } from './support.js';

function namesByParse5(template) {
  const names = new Set();
  const visit = (node) => {
    for (const { name } of node.attrs ?? []) names.add(name);
    (node.content ?? node).childNodes?.forEach(visit);
  };
  visit(parseFragment(template));
  return [...names];
}

test('lists attributes in nested templates, and nothing that only looks like one', () => {
  const template = `<template @if="a"><template @for="r of rows"><b :Class="r" @bn-pick=go() title='@case'>
    me@switch.example</b></template></template><!-- <i @else> --><script>"<i @empty>"</script><textarea><i @t></textarea>`;
  assert.deepEqual(attributeNames(template), ['@if', '@for', ':class', '@bn-pick', 'title']);
});

test('reads attributes as an HTML parser does', () => {
  const pieces =
    '<div |<template |</div>|</template>|<script >|</script>|<textarea >|</textarea>|<!--|-->|--!>|>|>|/| |\n|=|<|@if|:A|b|="x>y"|=\'<i c>\'|=z';
  const random = chooser(6);
  for (let round = 0; round < 3000; round++) {
    const template = `${random.several(14, () => random.pick(pieces.split('|')))}>`;
    // These start a comment of sorts in HTML, which the server does not know.
    if (/<\/[^a-z]|<!(?!--)/.test(template)) continue;
    assert.deepEqual(attributeNames(template), namesByParse5(template), template);
  }
});
