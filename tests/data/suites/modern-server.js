// An MCP server that speaks only revision 2026-07-28. The tests run it only in a sandbox.
const REVISION = '2026-07-28';
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const cached = { resultType: 'complete', ttlMs: 0, cacheScope: 'public' };
const tool = (name, more) => ({ name, inputSchema: { type: 'object' }, ...more });
const tools = [tool('echo'), tool('list', { outputSchema: { type: 'array' } }), tool('later'), tool('grow')];
const text = (value) => ({ resultType: 'complete', content: [{ type: 'text', text: value }] });

const calls = {
  echo: (params) => text(params.arguments.text),
  list: () => ({ resultType: 'complete', content: [], structuredContent: [1, 2] }),
  later: ({ requestState }) => (requestState ? text(requestState) : { resultType: 'input_required', requestState: 'ready' }),
  grow: () => text(String(tools.push(tool('grown')))),
  grown: () => text('here'),
};
const methods = {
  'server/discover': () => ({ ...cached, supportedVersions: [REVISION], capabilities: { tools: {} }, instructions: 'Be modern.' }),
  'tools/list': () => ({ ...cached, tools }),
  'tools/call': (params) => calls[params.name](params),
};

require('node:readline')
  .createInterface({ input: process.stdin })
  .on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    const requested = params?._meta?.['io.modelcontextprotocol/protocolVersion'];
    if (requested === REVISION) return send({ id, result: methods[method](params) });
    const data = { supported: [REVISION], requested: params?.protocolVersion ?? '' };
    send({ id, error: { code: -32022, message: 'Unsupported protocol version', data } });
  });
