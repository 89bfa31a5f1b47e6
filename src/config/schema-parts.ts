/** One node of a JSON Schema (draft 7). */
export type Schema = Record<string, unknown>;

/** A value that `toMilliseconds` reads. */
export function duration(description: string, fallback?: string): Schema {
  return { description, default: fallback, allOf: [{ $ref: '#/definitions/duration' }] };
}

/** An object in which an unknown key is an error. */
export function section(description: string, properties: Record<string, Schema>): Schema {
  return { description, type: 'object', additionalProperties: false, properties };
}
