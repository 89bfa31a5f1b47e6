import type { Settings } from '../../config/settings.js';
import type { Incident } from '../../incidents/incident.js';
import { formatIncident, logIncident } from '../../incidents/log.js';
import { announce, toIncident } from '../../incidents/raise.js';
import { scopes } from '../../incidents/scope.js';
import { framesOf, markFatal, timedOut } from '../timed-out.js';
import type { Handlers, NativeLoop } from './native.js';
import { deoptimize, deoptimizeAll, hasNothingToCatch } from './optimized.js';
import { learnRareSites } from './probes.js';
import type { ScopeLimits } from './scope-limits.js';
import { stackBeneath } from './stack.js';
import type { Startup } from './startup.js';

export function createHandlers(
  native: NativeLoop,
  settings: Settings,
  limits: ScopeLimits,
  startup: Startup,
): Handlers {
  let loadingCallback = -1;
  const handlers: Handlers = {
    settle(callback, isIo) {
      if (loadingCallback !== callback && startup.isLoading(isIo)) loadingCallback = callback;
      if (loadingCallback === callback)
        native.settle(Math.max(settings.startupTimeout, settings.timeout), false);
      else limits.glance(callback);
    },

    timeOut(limit, elapsed, hasStartupLimit, isInRegex) {
      const stack = stackBeneath(handlers.timeOut, isInRegex && settings.mode === 'report');
      const isStartup = hasStartupLimit || (limit === settings.startupTimeout && startup.isEvaluating(stack));
      const [kind, subject] = isStartup ? ['startup', 'Start-up'] : ['callback', 'A callback'];
      const error = timedOut({ kind, subject, limit, elapsed, origin: { stack } });
      if (isStartup) markFatal(error);
      return error;
    },

    learnRareSites() {
      learnRareSites(native);
      return true;
    },

    hasNothingToCatch,

    deoptimize: (fn) => deoptimize(native, fn),

    deoptimizeAll: () => deoptimizeAll(native),

    completeStuck(json) {
      const bare = JSON.parse(json) as Incident;
      const frames = framesOf(stackBeneath(handlers.completeStuck, false));
      const stack = frames.length > 0 ? [bare.message, ...frames].join('\n') : undefined;
      const incident = toIncident({ ...bare, stack }, scopes.getStore());
      return `${JSON.stringify(incident)}\n${formatIncident(incident)}`;
    },

    adoptStuck(json, isLogged) {
      const incident = JSON.parse(json) as Incident;
      if (!isLogged) logIncident(incident);
      announce(incident, undefined);
    },
  };
  return handlers;
}
