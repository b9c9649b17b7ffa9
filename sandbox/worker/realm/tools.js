// The realm that answers one message to the engine's MCP server. A preview evaluates the template, so it gets no other.
import './globals.js';
import { handleMessage } from '@basenative/mcp';
import { guarded } from './guard.js';

export const answer = guarded((message) => handleMessage({ jsonrpc: '2.0', id: 1, ...message }));
