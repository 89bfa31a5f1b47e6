import { defineHidden } from '../core/classes.js';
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

/** The fields that are settled before a server hands a request to anyone. */
const SETTLED = new Set(['url', 'method', 'headers', 'rawHeaders', 'httpVersion']);

/**
 * A proxy on each request and response costs a server a sixth of its throughput. So the rules on
 * their most used members are applied as they enter, and most of them need no proxy at all.
 */
export class HttpShortcut {
  readonly #watched: symbol = Symbol('parapet.watched');
  readonly #plans = new WeakMap<Kind, Array<[key: string, rules: Rule[]]>>();

  constructor(readonly rules: RuleSet) {}

  /** Node calls `writeHead` on the real response, so its rules go on that. Returns whether no others remain. */
  watchResponse(response: object, kind: Kind): boolean {
    const plan = this.#plan(kind);
    const rules = plan.find(([key]) => key === 'writeHead')?.[1];
    if (rules !== undefined && !(this.#watched in response)) {
      const { name } = this.rules;
      const original: AnyFunction = Reflect.get(response, 'writeHead');
      Reflect.set(response, this.#watched, true);
      defineHidden(response, 'writeHead', function writeHead(this: unknown, ...args: unknown[]): unknown {
        return callUnder(name, rules, original, response, args, (final) =>
          Reflect.apply(original, this, final),
        );
      });
    }
    return plan.length === (rules === undefined ? 0 : 1);
  }

  /** Whether all rules on a server's request can be applied ahead of its use. */
  isSettled(request: object, kind: Kind): boolean {
    const isAhead = ([key, rules]: [string, Rule[]]): boolean =>
      SETTLED.has(key) && rules.length > 0 && rules.every((rule) => rule.phase === 'on');
    return typeof Reflect.get(request, 'method') === 'string' && this.#plan(kind).every(isAhead);
  }

  /** Applies those rules. Gives nothing if they change nothing. */
  examine(request: object, kind: Kind): Map<string, Pin> | undefined {
    let pins: Map<string, Pin> | undefined;
    for (const [key, rules] of this.#plan(kind)) {
      const original: unknown = Reflect.get(request, key);
      let read: Pin['read'];
      try {
        const value = judgeValue(rules, request, {
          package: this.rules.name,
          api: `IncomingMessage.${key}`,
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

  #plan(kind: Kind): Array<[key: string, rules: Rule[]]> {
    let plan = this.#plans.get(kind);
    if (plan === undefined) {
      const keys = new Set(kind.names.flatMap((name) => [...(this.rules.types.get(name) ?? [])]));
      plan = [...keys].map((key) => [key, this.rules.select(kind.names.map((name) => `${name}.${key}`))]);
      this.#plans.set(kind, plan);
    }
    return plan;
  }
}
