// The first thing that the page says: whether the profile is fit to optimize by, and what was done with it.

// Each has a word for an application's table.
const grades = {
  none: {word: 'none', isGood: false},
  stale: {word: 'another build', isGood: false},
  thin: {word: 'thin', isGood: false},
  good: {word: 'good', isGood: true},
};

function gradeOf({quality}) {
  if (!quality) return grades.none;
  if (quality.stale) return grades.stale;
  return quality.thick ? grades.good : grades.thin;
}

const thinAdvice = 'More samples, or <% js .Train %>, will gain more.';
const staleAdvice = 'A profile of this build may gain more.';
const noProfileText = 'The functions were copied with no knowledge of what runs, so expect no gain. '
  + 'Give a profile, or <% js .Train %>.';

function verdictBox(grade, heading, ...paragraphs) {
  const [first, ...others] = paragraphs.map(sentences);
  return html('div', {class: `judgement ${grade.isGood ? 'good' : 'doubtful'}`},
    html('p', {}, html('strong', {}, heading), ' ', first),
    others.map(text => html('p', {}, text)));
}

function moduleVerdict(summary) {
  const grade = gradeOf(summary), {quality, basis} = summary;
  if (grade === grades.none) return verdictBox(grade, 'There is no profile.', [noProfileText]);
  const outcome = [
    `Temper optimized ${plural(summary.copied, 'function')}: each gets a copy with its blocks in a better order,`,
    `which runs in its place. The copies run ${percent(summary.inCopies)} of the`,
    `${summary.sampled ? 'executed' : 'counted'} instructions.`,
    basis.isEstimate && 'Counts marked ≈ are estimates, and only their ratios mean something.',
  ];
  const missed = `About ${roughPercent(1 - quality.coverage)} of the time is spent in code that it never saw.`;
  if (grade === grades.thin) return verdictBox(grade, 'The profile is thin.', [missed, thinAdvice], outcome);
  if (grade === grades.good) return verdictBox(grade, 'The profile is good.', [describeSource(summary)], outcome);
  const {exact, inferred, unmatched} = quality.match;
  return verdictBox(grade, 'The profile is from another build.', [
    `Of it, ${percent(exact)} matched this build exactly, ${percent(inferred)} by inference`,
    `and ${percent(unmatched)} not at all.`,
    staleAdvice,
    !quality.thick && `It is also thin. ${missed}`,
  ], outcome);
}

function describeSource({quality, basis}) {
  const recorded = describeRecording(quality);
  const covered = roughPercent(quality.coverage);
  if (recorded) return `It has ${recorded}, which cover about ${covered} of the time in this build.`;
  if (basis.isSampled) return 'It has counts of this build that were estimated from a recording.';
  return basis.isEstimate ? 'It blends several profiles of this build.' : 'It has counts of this very build.';
}

function describeRecording({samples, branches}) {
  const amounts = [samples && plural(samples, 'sample'), branches && `${whole(branches)} branches`];
  return amounts.filter(Boolean).join(' and ');
}

// It is as good as the worst of the rewritten modules' verdicts.
function applicationVerdict(rewritten) {
  const having = test => rewritten.filter(m => test(m.summary)).map(m => baseName(m.path));
  const stale = having(s => s.quality?.stale), thin = having(s => s.quality && !s.quality.thick);
  const listed = names => names.length > 3 ? `${names.slice(0, 2).join(', ')} and ${names.length - 2} more`
    : new Intl.ListFormat('en-GB').format(names);
  if (!having(s => s.quality).length) return verdictBox(grades.none, 'There is no profile.', [noProfileText]);
  if (stale.length) {
    return verdictBox(grades.stale, `The profile is from another build of ${listed(stale)}.`,
      [staleAdvice, thin.length && `It is also thin for ${listed(thin)}.`]);
  }
  if (thin.length) return verdictBox(grades.thin, `The profile is thin for ${listed(thin)}.`, [thinAdvice]);
  return verdictBox(grades.good, 'The profile is good', ['for every module that was rewritten.']);
}
