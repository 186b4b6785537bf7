// The profile's coverage and staleness, and the work of inference.

function showQuality({summary: {quality, inCopies, sampled, inOldCode}, inference}) {
  if (!quality) return;
  const verdict = text => html('p', {class: 'verdict'}, text);

  const recorded = [quality.samples && plural(quality.samples, 'sample'), quality.branches && `${whole(quality.branches)} branches`].filter(Boolean);
  byId('coverage').append(
    verdict(recorded.length ? (quality.thick ? 'Thick enough' : 'Thin') : 'Counts, not samples'),
    ...shareBar([['solid', 'Time in code that it saw', quality.coverage], ['missing', 'Time in code that it missed', 1 - quality.coverage]]),
    note(recorded.length > 0 && `${recorded.join(' and ')}, ${percent(quality.in_program)} in this program. `,
      `Copies run ${percent(inCopies)} of the ${sampled ? 'executed' : 'counted'} instructions.`,
      inOldCode.length > 0 && ` Old code runs in ${inOldCode.join('; ')}.`,
      !quality.thick && ' More samples, or <% js .Train %>, will gain more.'));

  const {exact, inferred, unmatched} = quality.match;
  byId('staleness').append(
    verdict(quality.stale ? 'From another build' : 'From this build'),
    ...shareBar([['solid', 'Matched exactly', exact], ['guessed', 'Matched by inference', inferred], ['missing', 'Not matched', unmatched]]));

  const parts = [
    ['solid', 'As measured', inference.kept], ['corrected', 'Corrected', inference.corrected],
    ['sampled', 'From their samples', inference.sampled], ['guessed', 'Filled in', inference.filled],
  ];
  const executed = parts.reduce((sum, [, , part]) => sum + part.executed, 0) || 1;
  byId('inference').append(
    verdict(describeInference(inference)),
    ...shareBar(parts.map(([colour, label, part]) => [colour, `${label}: ${plural(part.blocks, 'block')}`, part.executed / executed])),
    note('Shares are of the executed instructions.', inference.corrected.blocks > 0 && ` The corrections add or remove ${percent(inference.moved / executed)}.`));
}

function describeInference({kept, corrected, sampled, filled}) {
  const inferred = corrected.blocks + sampled.blocks + filled.blocks;
  if (!inferred) return 'No count changed';
  return kept.blocks ? `${whole(inferred)} of ${whole(kept.blocks + inferred)} counts inferred` : 'Every count inferred';
}

// Each part is a colour, a label and a share.
function shareBar(parts) {
  return [
    html('div', {class: 'shares'}, parts.map(([colour, , share]) => share > 0 && styled(html('span', {class: colour}), {flexGrow: 1000 * share}))),
    html('ul', {class: 'parts'}, parts.map(([colour, label, share]) => legendItem(colour, label, html('b', {}, percent(share))))),
  ];
}
