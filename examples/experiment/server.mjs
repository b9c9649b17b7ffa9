// A small stdio MCP server to put in an arm. It has one tool, which looks for the syntax of other frameworks.
import { createInterface } from 'node:readline';

const HINTS = [
  [/\bv-if=|\*ngIf=|\{#if/, 'Write a condition as <template @if="...">.'],
  [/\bv-for=|\*ngFor=|\{#each/, 'Write a loop as <template @for="item of items; track item.id">.'],
  [/\bon[Cc]lick=|\(click\)=|v-on:/, 'Write a listener as @click="...".'],
];

const methods = {
  initialize: () => ({
    protocolVersion: '2025-06-18',
    capabilities: { tools: {} },
    serverInfo: { name: 'hints', version: '1.0.0' },
    instructions: 'BaseNative is plain HTML with {{ expression }} for values.',
  }),
  'tools/list': () => ({
    tools: [
      {
        name: 'hints',
        description: "Says what to write in place of another framework's syntax in a template.",
        inputSchema: { type: 'object', properties: { template: { type: 'string' } }, required: ['template'] },
      },
    ],
  }),
  'tools/call': (params) => {
    const found = HINTS.filter(([pattern]) => pattern.test(String(params.arguments?.template)));
    return { content: [{ type: 'text', text: found.map(([, hint]) => hint).join('\n') || 'Nothing to change.' }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const reply = Object.hasOwn(methods, method)
    ? { result: methods[method](params) }
    : { error: { code: -32601, message: 'Method not found' } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
}
