// A server on the official SDK with a tool, resources and a prompt. The tests break each in turn.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const server = new McpServer({ name: 'library', version: '1' });
const about = { description: 'Finds a book', inputSchema: { title: z.string() }, annotations: { readOnlyHint: true } };
server.registerTool('find', about, () => ({ content: [] }));
server.registerTool('count', {}, () => ({ content: [] }));
server.registerResource('rules', 'library://rules', {}, (uri) => ({ contents: [{ uri: uri.href, text: 'Be quiet.' }] }));
server.registerResource('logo', 'library://logo', {}, (uri) => ({ contents: [{ uri: uri.href, blob: 'AAAA' }] }));
server.registerPrompt('review', { argsSchema: { book: z.string() } }, ({ book }) => ({
  messages: [{ role: 'user', content: { type: 'text', text: `Review ${book}.` } }],
}));
server.registerPrompt('greet', {}, () => ({ messages: [] }));
await server.connect(new StdioServerTransport());
