export { Policy } from './rules/policy.js';
export { safeImport, safeRequire, safeRequire as safe_require } from './safe-require.js';
