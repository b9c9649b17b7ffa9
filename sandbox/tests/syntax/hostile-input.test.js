// No input may crash the readers, or take time that grows faster than its length.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { attributeNames } from '../../worker/syntax/attributes.js';
import { causesOf } from '../../worker/syntax/causes.js';
import { COPY_JOBS } from '../../worker/syntax/copies.js';
import { overrule } from '../../worker/syntax/false-alarms.js';
import { chooser, errorsOf, findDrift } from './support.js';

const LARGEST_TEMPLATE = 256 * 1024;
const GROWTH = 16;
// Linear work grows 16 times, and quadratic work 256 times. The ratio is the same on a slow machine and on a fast one.
const MOST_SLOWDOWN = 100;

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
  causesOf(template, [{ data: {}, steps: [[{ kind: 'Click' }]] }], { diagnostics: [], notes: [], idioms: [] });
}

test('random text crashes nothing', () => {
  const random = chooser(7);
  for (let round = 0; round < 1500; round++) {
    const template = random.several(20, () => random.pick(PIECES));
    readAll(template);
    for (const job of Object.values(COPY_JOBS)) job({ template, data: {}, app: round % 2 === 0, pages: [[]] });
    assert.ok(errorsOf(template).every(({ overruled }) => typeof overruled === 'boolean'));
  }
});

test('the largest templates are read in linear time', () => {
  const random = chooser(8);
  const repeated = [
    ...PIECES.map((piece) => [FRAMES[0], piece]),
    ...Array.from({ length: 40 }, () => [random.pick(FRAMES), random.several(3, () => random.pick(PIECES))]),
  ];
  /** The processor time of reading a template, in microseconds. */
  function costOf(template) {
    const start = process.cpuUsage();
    readAll(template);
    const { user, system } = process.cpuUsage(start);
    return user + system;
  }
  const text = (size, piece, [before, after] = FRAMES[0]) => before + piece.repeat(size / piece.length) + after;
  // Work that is too brief to measure is compared with that of an ordinary template.
  const ordinary = costOf(text(LARGEST_TEMPLATE / GROWTH, '<p id="a">{{ a }}</p>'));
  for (const [frame, piece] of repeated) {
    const [small, large] = [LARGEST_TEMPLATE / GROWTH, LARGEST_TEMPLATE].map((size) => costOf(text(size, piece, frame)));
    assert.ok(large < MOST_SLOWDOWN * Math.max(small, ordinary), `${frame[0]}${piece}...${frame[1]}`);
  }
});
