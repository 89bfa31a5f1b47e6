import {
  ARRAY,
  ARRAY_BUFFER,
  BIGINT,
  BOOLEAN,
  BUILT_IN,
  DATA_VIEW,
  DATE,
  EXTERNAL,
  FUNCTION,
  NULL,
  NUMBER,
  OBJECT,
  STRING,
  SYMBOL,
  TYPED_ARRAY,
  UNDEFINED,
  VIEW,
} from '../flow/values.js';

/** `exact` is false for a class that is only a part of its bits, as Int32 is of the numbers. */
interface JsType {
  mask: number;
  exact: boolean;
}

const EXACT: Record<string, number> = {
  Undefined: UNDEFINED,
  Null: NULL,
  NullOrUndefined: NULL | UNDEFINED,
  Boolean: BOOLEAN,
  Number: NUMBER,
  BigInt: BIGINT,
  String: STRING,
  Symbol: SYMBOL,
  Name: STRING | SYMBOL,
  Object: OBJECT,
  Array: ARRAY,
  Function: FUNCTION,
  ArrayBufferView: VIEW,
  Buffer: VIEW,
  TypedArray: TYPED_ARRAY,
  DataView: DATA_VIEW,
  ArrayBuffer: ARRAY_BUFFER,
  Date: DATE,
  External: EXTERNAL,
};

const PARTIAL: [RegExp, number][] = [
  [/^(?:Int32|Uint32|Integer)$/, NUMBER],
  [/^(?:True|False)$/, BOOLEAN],
  [/^(?:(?:Big)?(?:Uint|Int|Float)\d+(?:Clamped)?Array|TypedArrayOf)$/, TYPED_ARRAY],
  [/^(?:Async|Generator)Function$/, FUNCTION],
  [/^SharedArrayBuffer$/, ARRAY_BUFFER],
  [
    /^(?:(?:Weak)?(?:Map|Set)|RegExp|Promise|Proxy|NativeError|(?:String|Number|Boolean|Symbol|BigInt)Object)$/,
    BUILT_IN,
  ],
];

/** `Napi::Buffer<char>` is `Buffer`. */
export function className(type: string): string {
  return /(\w*)\s*(?:<|$)/.exec(type)?.[1] ?? '';
}

/** The class that `IsName()` tests for and `As<Name>()` casts to. */
export function jsType(name: string): JsType | undefined {
  if (Object.hasOwn(EXACT, name)) return { mask: EXACT[name] as number, exact: true };
  const mask = PARTIAL.find(([pattern]) => pattern.test(name))?.[1];
  return mask === undefined ? undefined : { mask, exact: false };
}

/** The enum `napi_valuetype`, in order. */
export const VALUE_TYPES = Object.entries({
  napi_undefined: UNDEFINED,
  napi_null: NULL,
  napi_boolean: BOOLEAN,
  napi_number: NUMBER,
  napi_string: STRING,
  napi_symbol: SYMBOL,
  napi_object: OBJECT & ~(FUNCTION | EXTERNAL),
  napi_function: FUNCTION,
  napi_external: EXTERNAL,
  napi_bigint: BIGINT,
}).map(([name, mask]) => ({ name, mask }));

/** For each conversion, what it gives and the inputs on which it can throw. */
export const COERCIONS: Record<string, { gives: number; fails: number }> = {
  String: { gives: STRING, fails: SYMBOL | OBJECT },
  Number: { gives: NUMBER, fails: SYMBOL | BIGINT | OBJECT },
  BigInt: { gives: BIGINT, fails: ~(BIGINT | BOOLEAN) },
  Object: { gives: OBJECT, fails: NULL | UNDEFINED },
  Boolean: { gives: BOOLEAN, fails: 0 },
};
