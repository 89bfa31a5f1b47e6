/** Imported, never required, to see what `require` an imported CommonJS file gets under a load hook. */
export const hasCache: boolean = require.cache !== undefined;
