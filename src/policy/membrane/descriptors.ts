/** `descriptor` with each value and accessor in it put through `cross`. */
export function convert(
  descriptor: PropertyDescriptor,
  cross: (value: unknown, field: string) => unknown,
): PropertyDescriptor {
  const fields = (['value', 'get', 'set'] as const).filter((field) => field in descriptor);
  return {
    ...descriptor,
    ...Object.fromEntries(fields.map((field) => [field, cross(descriptor[field], field)])),
  };
}

/** A property like `model` that reads and writes `proxy[key]`. A copy of it keeps what is assigned to it. */
export function forwarding(proxy: object, key: PropertyKey, model: PropertyDescriptor): PropertyDescriptor {
  const { enumerable, configurable } = model;
  return {
    get: () => Reflect.get(proxy, key),
    set(this: object, value: unknown): void {
      if (this === proxy) Reflect.set(proxy, key, value);
      else Reflect.defineProperty(this, key, { value, enumerable, writable: true, configurable: true });
    },
    enumerable,
    configurable,
  };
}
