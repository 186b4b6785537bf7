// The profile's coverage and staleness, and the work of inference.

function showQuality({summary: {quality, basis, inCopies, sampled, inOldCode}, inference}) {
  if (!quality) return;
  const verdict = text => html('p', {class: 'verdict'}, text);

  const recorded = describeRecording(quality);
  const isLost = basis.isSampled && !recorded; // counts that were made from a recording do not keep its coverage
  byId('coverage').append(
    verdict(recorded ? (quality.thick ? 'Thick enough' : 'Thin') : isLost ? 'Not known' : 'Counts, not samples'),
    ...isLost ? [] : shareBar([
      ['solid', 'Time in code that it saw', quality.coverage],
      ['missing', 'Time in code that it missed', 1 - quality.coverage],
    ]),
    note(sentences([
      isLost && 'The counts were estimated from a recording, whose coverage they do not keep.',
      recorded && `${recorded}, ${percent(quality.in_program)} in this program.`,
      `Copies run ${percent(inCopies)} of the ${sampled ? 'executed' : 'counted'} instructions.`,
      inOldCode.length && `Old code runs in ${inOldCode.join('; ')}.`,
      !quality.thick && thinAdvice,
    ])));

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
