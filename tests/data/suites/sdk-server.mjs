// A stateful server on the official TypeScript SDK. The tests run it only in a sandbox.
import { randomUUID } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { userInfo } from 'node:os';
import { Worker } from 'node:worker_threads';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const notes = [];
const text = (value) => ({ content: [{ type: 'text', text: value }] });
const started = () => once(new Worker('require("node:worker_threads").parentPort.postMessage(1); setTimeout(() => {}, 500)', { eval: true }), 'message');

serveStdio(
  () => {
    const server = new McpServer({ name: 'notes', version: '1.0.0' }, { instructions: 'Add a note before you count.' });
    server.registerTool('add', { inputSchema: z.object({ text: z.string() }) }, (input) => {
      notes.push(input.text);
      return text(`Created ${randomUUID()}`);
    });
    server.registerTool('count', { outputSchema: z.object({ count: z.number() }) }, () => ({
      content: [],
      structuredContent: { count: notes.length },
    }));
    server.registerTool('surroundings', {}, async () => {
      await Promise.all([started(), started(), started(), started()]);
      return text(`${userInfo().username} at ${(await lookup('localhost', 4)).address}`);
    });
    return server;
  },
  { legacy: process.env.LEGACY ?? 'serve' },
);
