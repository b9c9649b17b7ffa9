// The validator's codes, severities and confidences, and the shape of a finding.

export const CODES = Object.freeze({
  FOREIGN_DIRECTIVE: 'BN_E_FOREIGN_DIRECTIVE',
  CONTROL_FLOW_ON_ELEMENT: 'BN_E_CONTROL_FLOW_ON_ELEMENT',
  UNKNOWN_DIRECTIVE: 'BN_E_UNKNOWN_DIRECTIVE',
  ORPHAN_BRANCH: 'BN_E_ORPHAN_BRANCH',
  MALFORMED_FOR: 'BN_E_MALFORMED_FOR',
  EXPR_UNSUPPORTED: 'BN_E_EXPR_UNSUPPORTED',
  UNBOUND_REF: 'BN_E_UNBOUND_REF',
});

export const ERROR = 'error';
export const WARNING = 'warning';
export const CONFIDENCE = Object.freeze({ HIGH: 'high', MEDIUM: 'medium', LOW: 'low' });

/**
 * @typedef {object} Finding
 * @property {string} code
 * @property {string} message What is wrong. It may quote the template.
 * @property {string} suggestion What to write. Like the official advice, it may be wrong.
 * @property {'error' | 'warning'} [severity] An error unless given.
 * @property {'high' | 'medium' | 'low'} [confidence] High unless given.
 *
 * @typedef {(offset: number, finding: Finding) => void} Report
 */
