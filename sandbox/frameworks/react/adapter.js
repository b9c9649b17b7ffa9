// The production build: in development, StrictMode runs each effect twice, which fails a right app that keeps a log.

export const modules = ['react', 'react/jsx-runtime', 'react-dom', 'react-dom/client'];

export const effects = ['useEffect', 'useLayoutEffect', 'useInsertionEffect'];
