// No input may crash the readers, or take time that grows faster than its length.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { attributeNames } from '../../worker/syntax/attributes.js';
import { overrule } from '../../worker/syntax/false-alarms.js';
import { findMutants } from '../../worker/syntax/mutants.js';
import { chooser, errorsOf, findDrift } from './support.js';

const LARGEST_TEMPLATE = 256 * 1024;
// Linear work on the largest template takes a tenth of this, and quadratic work ten times it or more.
// It is processor time, so other programs do not add to it.
const CPU_SECONDS = 3;

const PIECES = [
  ...'{{ }} { } ${ {% %} <% {# {#if < > </ /> <!-- --> " \' ` \\ / | ( ) = ? && ; . - ! & &amp; a \ud800'.split(' '),
  ...[' ', '\n', '<a ', 'a=', ' if ', '@if (', '@for (a of ', 'ref(', '.map(', '{a', '{a.', 'import {', 'const a '],
  ...['<br>', '<code>', '<script>', '<style>', '<template @if="a">', '<template @for="', '</template>', '{{ a }}'],
];
const FRAMES = [
  ['', ''],
  ['{{ ', ' }}'],
  ['<p ', '>'],
  ['<template @if="', '">x'],
  ['<script>', '</script>'],
];

function readAll(template) {
  attributeNames(template);
  findDrift(template, ['a']);
  overrule(template, [{ code: 'ANY', severity: 'error', span: { line: 1, col: 1 } }], () => []);
  findMutants(template);
}

test('random text crashes nothing', () => {
  const random = chooser(7);
  for (let round = 0; round < 3000; round++) {
    const template = random.several(20, () => random.pick(PIECES));
    readAll(template);
    assert.ok(errorsOf(template).every(({ overruled }) => typeof overruled === 'boolean'));
  }
});

test('the largest templates are read in linear time', () => {
  const random = chooser(8);
  const repeated = [
    ...PIECES.map((piece) => [FRAMES[0], piece]),
    ...Array.from({ length: 40 }, () => [random.pick(FRAMES), random.several(3, () => random.pick(PIECES))]),
  ];
  for (const [[before, after], piece] of repeated) {
    const template = before + piece.repeat(LARGEST_TEMPLATE / piece.length) + after;
    const start = process.cpuUsage();
    readAll(template);
    assert.ok(process.cpuUsage(start).user < CPU_SECONDS * 1e6, `${before}${piece}...${after}`);
  }
});
