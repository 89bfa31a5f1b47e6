import { analyse } from './analyse.js';
import { Program } from './program.js';
import { notInBaseline } from './report/baseline.js';
import { byLocation, type CheckResult, type Finding, toFinding } from './report/findings.js';
import { unsuppressed } from './report/suppressions.js';
import type { Package } from './source/files.js';

/** `baseline` holds the fingerprints of findings that are already known. */
export function check(source: Package, baseline: string[]): CheckResult {
  const program = new Program(source);
  const faults = analyse(program);
  const active = unsuppressed(faults, source.files);
  // A line gets one finding for each rule: its first error, or else its first warning.
  const lines = new Map<string, Finding>();
  for (const finding of active.map(toFinding).sort(byLocation)) {
    const key = `${finding.rule} ${finding.line} ${finding.file}`;
    if (!lines.has(key) || (finding.severity === 'error' && lines.get(key)?.severity !== 'error'))
      lines.set(key, finding);
  }
  const all = [...lines.values()].sort(byLocation);
  const findings = notInBaseline(all, baseline);
  // The arms of an `#if` give several readings of one function.
  const functions = new Set(
    program.functions
      .filter((fn) => fn.unit.file.reported)
      .map((fn) => `${fn.unit.tokens[fn.body.from]?.start} ${fn.name} ${fn.unit.file.path}`),
  );
  const summary = {
    files: source.files.filter((file) => file.reported).length,
    functions: functions.size,
    suppressed: faults.length - active.length,
    baselined: all.length - findings.length,
  };
  return { findings, skipped: program.skipped, summary };
}
