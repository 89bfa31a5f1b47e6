import { callUnder } from '../rules/call.js';
import type { AnyFunction } from '../rules/outcome.js';
import { judgeValue, type Rule } from '../rules/rule.js';
import type { RuleSet } from '../rules/rule-set.js';
import type { Kind } from './kinds.js';

/** The judgement on one field of a request, which stands for as long as the field keeps its value. */
export interface Pin {
  original: unknown;
  read(): unknown;
}

/** The rules on the members of one class. */
interface Plan {
  members: Array<{ key: string; api: string; rules: Rule[] }>;
  writeHead: Rule[] | undefined;
  isSettled: boolean;
}

/** The fields that are settled before a server hands a request to anyone. */
const SETTLED = new Set(['url', 'method', 'headers', 'rawHeaders', 'httpVersion']);

/**
 * A proxy on each request and response costs a server a sixth of its throughput. So the rules on
 * their most used members are applied as they enter, and most of them need no proxy at all.
 */
export class HttpShortcut {
  readonly #watched: symbol = Symbol('parapet.watched');
  readonly #plans = new WeakMap<Kind, Plan>();

  constructor(readonly rules: RuleSet) {}

  /** Node calls `writeHead` on the real response, so its rules go on that. Returns whether no others remain. */
  watchResponse(response: object, kind: Kind): boolean {
    const plan = this.#plan(kind);
    const rules = plan.writeHead;
    if (rules !== undefined && !(this.#watched in response)) {
      const { name } = this.rules;
      const target = response as Record<string | symbol, unknown>;
      const original = target.writeHead as AnyFunction;
      target[this.#watched] = true;
      // Assigned as a literal, it would be made in V8's old space and keep each response until a full collection.
      function writeHead(this: unknown, ...args: unknown[]): unknown {
        return callUnder(name, rules as Rule[], original, response, args, (final) =>
          original.apply(this, final),
        );
      }
      target.writeHead = writeHead;
    }
    return plan.members.length === (rules === undefined ? 0 : 1);
  }

  /** Whether all rules on a server's request can be applied ahead of its use. */
  isSettled(request: object, kind: Kind): boolean {
    return this.#plan(kind).isSettled && typeof (request as { method?: unknown }).method === 'string';
  }

  /** Applies those rules. Gives nothing if they change nothing. */
  examine(request: object, kind: Kind): Map<string, Pin> | undefined {
    let pins: Map<string, Pin> | undefined;
    for (const { key, api, rules } of this.#plan(kind).members) {
      const original: unknown = Reflect.get(request, key);
      let read: Pin['read'];
      try {
        const value = judgeValue(rules, request, {
          package: this.rules.name,
          api,
          args: [original],
        });
        if (value === original) continue;
        read = () => value;
      } catch (refusal) {
        read = () => {
          throw refusal;
        };
      }
      pins = (pins ?? new Map()).set(key, { original, read });
    }
    return pins;
  }

  #plan(kind: Kind): Plan {
    let plan = this.#plans.get(kind);
    if (plan === undefined) {
      const keys = new Set(kind.names.flatMap((name) => [...(this.rules.types.get(name) ?? [])]));
      const members = [...keys].map((key) => ({
        key,
        api: `IncomingMessage.${key}`,
        rules: this.rules.select(kind.names.map((name) => `${name}.${key}`)),
      }));
      const isSettled = members.every(
        ({ key, rules }) =>
          SETTLED.has(key) && rules.length > 0 && rules.every((rule) => rule.phase === 'on'),
      );
      plan = { members, isSettled, writeHead: members.find(({ key }) => key === 'writeHead')?.rules };
      this.#plans.set(kind, plan);
    }
    return plan;
  }
}
