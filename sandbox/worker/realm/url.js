// Node's `url` module, for a realm. Each entry has imported globals.js, which defines these.
export const { URL, URLSearchParams } = globalThis;
