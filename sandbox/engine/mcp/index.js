// The bundled stand-in for @basenative/mcp: JSON-RPC 2.0 messages in and out, with no I/O of its own.

import { TOOLS } from './tools.js';

/** @import { Answer, Tool } from './tools.js' */
/** @typedef {{jsonrpc: '2.0', id: unknown, result?: any, error?: {code: number, message: string}}} Reply */

const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;
const UNKNOWN_METHOD = -32601;
const INVALID_PARAMS = -32602;

/**
 * @param {string} line One message, as JSON.
 * @returns {Reply | null}
 */
export function handleLine(line) {
  let message;
  try {
    message = JSON.parse(line);
  } catch {
    return failure(null, PARSE_ERROR, 'The line is not JSON');
  }
  return handleMessage(message);
}

/**
 * @param {any} message
 * @returns {Reply | null} Null for a notification.
 */
export function handleMessage(message) {
  if (message?.jsonrpc !== '2.0')
    return failure(message?.id ?? null, INVALID_REQUEST, 'Expected one JSON-RPC 2.0 object');
  const { id = null, method, params } = message;
  /** @type {(result: object) => Reply} */
  const success = (result) => ({ jsonrpc: '2.0', id, result });
  switch (method) {
    case 'initialize':
      return success({
        protocolVersion: '2024-11-05',
        capabilities: { tools: {} },
        serverInfo: { name: 'basenative', version: '0.1.0' },
      });
    case 'ping':
      return success({});
    case 'tools/list':
      return success({
        tools: TOOLS.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
      });
    case 'tools/call': {
      const tool = TOOLS.find(({ name }) => name === params?.name);
      if (!tool) return failure(id, INVALID_PARAMS, `Unknown tool ${JSON.stringify(params?.name)}`);
      const { text, isError = false } = call(tool, params.arguments ?? {});
      return success({ content: [{ type: 'text', text }], isError });
    }
    case 'notifications/initialized':
      return null;
    default:
      return 'id' in message ? failure(id, UNKNOWN_METHOD, `Unknown method ${JSON.stringify(method)}`) : null;
  }
}

/**
 * A tool's failure is an answer and not a protocol error, so that the model reads it.
 * @param {Tool} tool
 * @param {Record<string, unknown>} args
 * @returns {Answer}
 */
function call(tool, args) {
  const missing = tool.inputSchema.required?.find((name) => args[name] == null);
  if (missing) return { text: `${tool.name} needs the argument "${missing}".`, isError: true };
  try {
    return tool.run(args);
  } catch (error) {
    return { text: `${tool.name} failed: ${error instanceof Error ? error.message : error}`, isError: true };
  }
}

/**
 * @param {unknown} id
 * @param {number} code
 * @param {string} message
 * @returns {Reply}
 */
function failure(id, code, message) {
  return { jsonrpc: '2.0', id, error: { code, message } };
}
