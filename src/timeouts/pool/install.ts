import type { Settings } from '../../config/settings.js';

export function install(_settings: Settings): void {}
