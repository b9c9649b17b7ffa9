// The MCP protocol, the five tools, and what they teach.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { runInNewContext } from 'node:vm';
import { handleMessage } from '../../engine/mcp/index.js';
import { signal } from '../../engine/runtime/index.js';
import { render } from '../../engine/server/index.js';
import { validateTemplate } from '../../engine/validate/index.js';

const request = (method, params) => ({ jsonrpc: '2.0', id: 7, method, params });

function answer(name, args, isError = false) {
  const { result } = handleMessage(request('tools/call', { name, arguments: args }));
  const [{ text }] = result.content;
  assert.deepEqual(result, { content: [{ type: 'text', text }], isError });
  return text;
}

test('the executable answers line by line, and exits when its input ends', () => {
  const messages = [
    request('initialize', { protocolVersion: '2099-01-01' }),
    { jsonrpc: '2.0', method: 'notifications/initialized' },
    request('ping'),
    [request('ping')],
    null,
    request('resources/list'),
    request('tools/call', { name: 'toString' }),
  ];
  const input = `${messages.map((message) => JSON.stringify(message)).join('\r\n')}\n\n{broken`;
  const bin = fileURLToPath(new URL('../../engine/mcp/bin.js', import.meta.url));
  const { status, stdout } = spawnSync(process.execPath, [bin], { input, encoding: 'utf8' });
  const replies = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const serverInfo = { name: 'basenative', version: '0.1.0' };
  assert.equal(status, 0);
  assert.deepEqual(
    replies.map(({ id, result, error }) => [id, result ?? error.code]),
    [
      [7, { protocolVersion: '2024-11-05', capabilities: { tools: {} }, serverInfo }],
      [7, {}],
      [null, -32600],
      [null, -32600],
      [7, -32601],
      [7, -32602],
      [null, -32700],
    ],
  );
});

test('the tools are listed with their required arguments, which may not be absent or null', () => {
  const { tools } = handleMessage(request('tools/list')).result;
  assert.deepEqual(Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema.required])), {
    validate_template: ['template'],
    render_preview: ['template'],
    list_directives: undefined,
    check_expression: ['expression'],
    scaffold_component: ['name'],
  });
  assert.match(answer('validate_template', undefined, true), /"template"/);
  assert.match(answer('check_expression', { expression: null }, true), /"expression"/);
});

test('validate_template gives a verdict, counts, positions and fixes', () => {
  assert.match(answer('validate_template', { template: '{{ a }}' }), /^VALID:/);
  assert.match(
    answer('validate_template', { template: '{{ a }}', context: {} }),
    /^VALID with warnings: 0 error.*1 warn/,
  );
  assert.match(
    answer('validate_template', { template: '\n<p v-if="a">' }, true),
    /^INVALID: 1 error.*BN_E_FOREIGN_DIRECTIVE at line 2, column 4.*Vue.*Fix: .*<template @if="a">/s,
  );
  assert.match(answer('validate_template', { template: '{{#}}'.repeat(130) }, true), /\n30 more are not shown\.$/);
  assert.match(answer('validate_template', { template: '{{ a }}', context: 'text' }, true), /failed/);
});

test('render_preview gives only the HTML, or only the errors', () => {
  assert.equal(answer('render_preview', { template: '<p>{{ a }}{{ b }}{{ a() }}</p>', context: { a: 1 } }), '<p>1</p>');
  const refusal = answer('render_preview', { template: '{{ b }}{{ a ?? 1 }}', context: {} }, true);
  assert.deepEqual(refusal.match(/BN_E_\w+/g), ['BN_E_EXPR_UNSUPPORTED']);
  const crashing = '<template @for="key of keys; track key">a</template>';
  assert.match(answer('render_preview', { template: crashing, context: { keys: ['\ud800'] } }, true), /URI malformed/);
});

test('check_expression judges an expression as an interpolation', () => {
  for (const expression of ['', 'a.b(1) ? [c] : {d}', 'order.ref()']) {
    assert.match(answer('check_expression', { expression }), /^INSIDE SUBSET/);
  }
  for (const expression of ['a ?? b', 'new Date()', 'a.constructor', 'f({a:{b:1}})', 'a }} b']) {
    assert.match(answer('check_expression', { expression }, true), /^OUTSIDE SUBSET\n.+\n {2}Fix: /);
  }
});

test('list_directives filters by name', () => {
  const names = (filter) => answer('list_directives', { filter }).match(/^.+(?=\n {2}On: )/gm);
  assert.equal(names(undefined).length, 14);
  assert.deepEqual(names(''), names(undefined));
  assert.deepEqual(names('@DEF'), ['@default', '@defer']);
  assert.match(answer('list_directives', { filter: 'primitives' }), /signal.*computed.*effect.*batch/s);
  assert.match(answer('list_directives', { filter: 'v-if' }, true), /@if, @else/);
});

test('every example validates', () => {
  const examples = answer('list_directives', {}).match(/(?<=^ {2}Example: ).+/gm);
  assert.equal(examples.length, 14);
  for (const example of examples) assert.deepEqual(validateTemplate(example).diagnostics, [], example);
});

test('the tools leave out what the official ones leave out', () => {
  const described = JSON.stringify(handleMessage(request('tools/list')).result.tools.slice(0, 4));
  const unfiltered = `${described}\n${answer('list_directives', {})}`;
  assert.doesNotMatch(unfiltered, /\w\(\)|\.set\b|not checked/);
  const filtered = ['primitives', 'forbidden'].map((filter) => answer('list_directives', { filter }));
  assert.match(filtered[0], /count\(\).*count\.set/);
  assert.doesNotMatch(
    [unfiltered, ...filtered].join('\n'),
    /\$index|else-if|modifier|preventDefault|semicolon|global|Math|merge|aria-|direct child/,
  );
});

test('every example in the fuller reference validates', () => {
  const reference = readFileSync(new URL('../../../examples/basenative-reference.md', import.meta.url), 'utf8');
  const examples = reference.match(/(?<=^```html\n)[^]*?(?=^```)/gm);
  assert.ok(examples.length >= 8);
  for (const example of examples) assert.deepEqual(validateTemplate(example).diagnostics, [], example);
});

test('scaffold_component writes a component that runs, validates and renders', () => {
  for (const [name, features, identifier, expected] of [
    ['todo-list', ['list', 'conditional', 'form', 'unknown'], 'TodoList', /Closed.*Nothing yet.*<form>/s],
    ["2 o'clock", undefined, 'Component2OClock', /^\s*<h2>Component2OClock<\/h2>\s*$/],
  ]) {
    const source = answer('scaffold_component', { name, features }).replace(/^import .*|^export /gm, '');
    const { template, context } = runInNewContext(`${source}; ${identifier}()`, { signal });
    assert.deepEqual(validateTemplate(template, { context }).diagnostics, []);
    assert.match(render(template, context), expected);
  }
});

test('the tools say when to validate, what the subset has, and which names there are', () => {
  const { tools } = handleMessage({ jsonrpc: '2.0', id: 1, method: 'tools/list' }).result;
  assert.match(tools.find(({ name }) => name === 'validate_template').description, /before you return any template/);
  assert.match(answer('check_expression', { expression: 'a = 1' }, true), /has names, .* assignment and template literals/);
  const context = { title: 'a', rows: [] };
  assert.match(answer('validate_template', { template: '{{ somebody }}', context }, false), /keys: title, rows\./);
});
