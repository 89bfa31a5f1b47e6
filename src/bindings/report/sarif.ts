import { pathToFileURL } from 'node:url';
import { RULES } from '../rules/catalogue.js';
import type { CheckResult, Finding } from './findings.js';
import { describeSkipped } from './text.js';

function physical({ file, line, column }: { file: string; line?: number; column?: number }): object {
  const artifactLocation = { uri: file.split('/').map(encodeURIComponent).join('/'), uriBaseId: 'ADDON' };
  return { physicalLocation: { artifactLocation, region: line && { startLine: line, startColumn: column } } };
}

/** SARIF reads braces as placeholders and square brackets as links. */
function message(text: string): { text: string } {
  return { text: text.replace(/[{}]/g, '$&$&').replace(/\]\(/g, '\\]\\(') };
}

function result(finding: Finding): object {
  const steps = finding.path.map((step) => ({
    location: { ...physical(step), message: message(step.note) },
  }));
  return {
    ruleId: finding.rule,
    ruleIndex: Object.keys(RULES).indexOf(finding.rule),
    level: finding.severity,
    message: message(`${finding.message} ${finding.fix}`),
    locations: [{ ...physical(finding), logicalLocations: [{ name: finding.function, kind: 'function' }] }],
    codeFlows: steps.length > 0 ? [{ threadFlows: [{ locations: steps }] }] : undefined,
    partialFingerprints: { 'parapet/v1': finding.fingerprint },
  };
}

/** A SARIF 2.1.0 log whose paths are relative to `folder`. */
export function formatSarif({ findings, skipped }: CheckResult, folder: string): string {
  const rules = Object.entries(RULES).map(([id, { summary, fix }]) => ({
    id,
    shortDescription: { text: summary },
    help: { text: fix },
  }));
  const notifications = skipped.map((each) => ({
    level: 'warning',
    message: message(describeSkipped(each)),
    locations: [physical(each)],
  }));
  const run = {
    tool: { driver: { name: 'parapet', version: require('../../../package.json').version, rules } },
    originalUriBaseIds: { ADDON: { uri: pathToFileURL(`${folder}/`).href } },
    columnKind: 'utf16CodeUnits',
    invocations: [{ executionSuccessful: true, toolExecutionNotifications: notifications }],
    results: findings.map(result),
  };
  return JSON.stringify(
    { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] },
    null,
    2,
  );
}
