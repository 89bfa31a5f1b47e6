import { type InspectOptions, inspect } from 'node:util';

/**
 * The target of a proxy. The language holds a proxy to the fixed properties of its target, and those
 * of the real object are unwrapped, so an empty stand-in takes wrapped copies as they are asked for.
 */
export function createShadow(real: object): object {
  let shadow: object = Array.isArray(real) ? [] : {};
  if (typeof real === 'function') {
    // Unlike any other function that can be constructed, a bound one has no fixed `prototype`.
    shadow = Shadow.bind(undefined);
  }
  return Object.setPrototypeOf(shadow, PRINTABLE);
}

function Shadow(): void {}

/** `util.inspect` looks at the target and goes round the traps, so it is sent back through them. */
const PRINTABLE: object = {
  [inspect.custom](this: object, depth: number, options: InspectOptions): unknown {
    try {
      if (typeof this === 'function') return `[Function: ${this.name || '(anonymous)'}]`;
      if (this instanceof Error) return this.stack;
      if (this instanceof Map) return new Map(this);
      if (this instanceof Set) return new Set(this);
      if (Array.isArray(this)) return [...this];
      const name = this.constructor?.name ?? 'Object';
      return (name === 'Object' ? '' : `${name} `) + inspect({ ...this }, { ...options, depth });
    } catch (error) {
      return `<${(error as NodeJS.ErrnoException).code ?? 'unreadable'}>`;
    }
  },
};
