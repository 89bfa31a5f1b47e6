// Metrics and span events for an application that has set up OpenTelemetry. Every 1.x copy of its API
// keeps the providers in one global, so this finds them in a bundle too, and loads nothing.
import type {
  Attributes,
  Context,
  ContextManager,
  Counter,
  Histogram,
  MeterProvider,
  Span,
} from '@opentelemetry/api';
import type { Incident } from './incident.js';
import { onIncident } from './raise.js';
import { type Scope, type ServedRequest, scopes } from './scope.js';
import { isFinishedTimeout } from './stats.js';

const API: unique symbol = Symbol.for('opentelemetry.js.api.1');
const ACTIVE_SPAN = Symbol.for('OpenTelemetry Context Key SPAN');
/** Where the HTTP instrumentation keeps the server span while a child of it is active. */
const RPC_METADATA = Symbol.for('OpenTelemetry SDK Context Key RPC_METADATA');

const MAX_LABEL_SETS = 200;
const MAX_LABEL_LENGTH = 128;
const BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

interface Instruments extends Record<Incident['type'] | 'refused', Counter> {
  provider: MeterProvider;
  duration: Histogram;
}

const host = globalThis as { [API]?: { context?: ContextManager; metrics?: MeterProvider } };
const arrivals = new WeakMap<ServedRequest, Context>();
const labelSets = new Set<string>();
const settled: Promise<void> = Promise.resolve();
let instruments: Instruments | undefined;

function instrumentsOf(provider: MeterProvider): Instruments {
  if (instruments?.provider === provider) return instruments;
  const meter = provider.getMeter('parapet');
  const counter = (name: string, unit: string, description: string): Counter =>
    meter.createCounter(name, { unit, description });
  instruments = {
    provider,
    timeout: counter('parapet.timeouts', '{timeout}', 'Work that ran past its limit'),
    denied: counter('parapet.denials', '{denial}', 'Actions that a policy did not allow'),
    ban: counter('parapet.bans', '{ban}', 'Bans imposed'),
    refused: counter('parapet.refused_requests', '{request}', 'Requests of banned clients'),
    duration: meter.createHistogram('parapet.timeout.duration', {
      unit: 's',
      description: 'How long work had run when it timed out',
      advice: { explicitBucketBoundaries: BUCKETS },
    }),
  };
  return instruments;
}

/** Holds nothing that a client chooses. Past the bound, new packages and routes share one value. */
function labelsOf({ kind, action, package: name, request }: Incident): Attributes {
  const fixed = { 'parapet.kind': kind, 'parapet.action': action };
  const labels = {
    ...fixed,
    ...(name !== undefined && { 'parapet.package': name.slice(0, MAX_LABEL_LENGTH) }),
    ...(request?.route !== undefined && { 'http.route': request.route.slice(0, MAX_LABEL_LENGTH) }),
  };
  const key = JSON.stringify(labels);
  if (labelSets.size < MAX_LABEL_SETS) labelSets.add(key);
  return labelSets.has(key) ? labels : { ...fixed, 'parapet.package': '_OTHER', 'http.route': '_OTHER' };
}

function measure(record: (instruments: Instruments) => void): void {
  const provider = host[API]?.metrics;
  try {
    if (provider !== undefined) record(instrumentsOf(provider));
  } catch {
    // A faulty provider costs the measurement, never the request.
  }
}

function measureIncident(incident: Incident): void {
  measure(({ duration, [incident.type]: counter }) => {
    const labels = labelsOf(incident);
    counter.add(1, labels);
    if (isFinishedTimeout(incident)) duration.record((incident.elapsed ?? 0) / 1000, labels);
  });
}

/** The active context may be another request's, when a task times out or a fleet reports back. */
function spanOf(scope: Scope | undefined, manager: ContextManager): Span | undefined {
  const active = scopes.getStore()?.request === scope?.request ? manager.active() : undefined;
  const contexts = [scope?.request && arrivals.get(scope.request), active];
  const spans = [
    ...contexts.map((context) => (context?.getValue(RPC_METADATA) as { span?: Span } | undefined)?.span),
    ...contexts.reverse().map((context) => context?.getValue(ACTIVE_SPAN) as Span | undefined),
  ];
  return spans.find((span) => span?.isRecording());
}

/** Cannot wait, since the application may end the span while the error unwinds. */
function markSpan(incident: Incident, scope: Scope | undefined, manager: ContextManager): void {
  const attributes = Object.entries({
    'parapet.kind': incident.kind,
    'parapet.action': incident.action,
    'parapet.message': incident.message,
    'parapet.limit': incident.limit,
    'parapet.elapsed': incident.elapsed,
    'parapet.package': incident.package,
    'code.file.path': incident.location?.file,
    'code.line.number': incident.location?.line,
    'code.stacktrace': incident.stack,
  }).filter(([, value]) => value !== undefined);
  try {
    spanOf(scope, manager)?.addEvent(`parapet.${incident.type}`, Object.fromEntries(attributes));
  } catch {
    // A faulty tracer costs the event, never the timeout.
  }
}

onIncident((incident, scope) => {
  const api = host[API];
  if (api?.context !== undefined) markSpan(incident, scope, api.context);
  if (api?.metrics !== undefined) settled.then(() => measureIncident(incident));
});

/** Remembers the trace in which a request arrived, and lets the request pass. */
export function noteTrace(request: ServedRequest): true {
  const context = host[API]?.context?.active();
  if (context !== undefined) arrivals.set(request, context);
  return true;
}

export function measureRefusal(action: Incident['action']): void {
  measure(({ refused }) => refused.add(1, { 'parapet.action': action }));
}
