// A model-written MCP server with one tool, for tests.
import { createInterface } from 'node:readline';

const results = {
  initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'tips', version: '1' } },
  'tools/list': { tools: [{ name: 'tip', description: 'Gives a tip.', inputSchema: { type: 'object' } }] },
  'tools/call': { content: [{ type: 'text', text: 'Print a value with {{ name }}.' }] },
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'Unknown method' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
}
