// Writes a copy of Oniguruma's matcher that asks regex_should_stop() whether to go on. The library has
// an empty hook in its loops, but a pattern such as .*.*.*x backtracks without passing it, so the copy
// also polls at each backtrack.
const fs = require('node:fs');

const [source, target] = process.argv.slice(2);
const POLL = `
extern int regex_should_stop(void);
#undef CHECK_INTERRUPT_IN_MATCH_AT
#define CHECK_INTERRUPT_IN_MATCH_AT if (regex_should_stop()) { best_len = ONIGERR_MATCH_STACK_LIMIT_OVER; goto finish; }
`;

function insertAfter(text, anchor, addition) {
  if (!text.includes(anchor)) throw new Error(`${source} has no "${anchor}". Is it from oniguruma 7.2.3?`);
  return text.replace(anchor, anchor + addition);
}

const hooked = insertAfter(fs.readFileSync(source, 'latin1'), '#include "regint.h"', POLL);
fs.writeFileSync(target, insertAfter(hooked, 'MOP_IN(OP_FAIL);', ' CHECK_INTERRUPT_IN_MATCH_AT;'), 'latin1');
