// The heading, the verdict and the headline figures.

const warning = text => html('p', {class: 'warning'}, html('strong', {}, 'Warning: '), text);

function elsewhereNote({places}) {
  return html('p', {id: 'elsewhere', class: 'warning'},
    html('strong', {}, 'Most of the time is not spent in this file. '),
    places.length && `Much of it is in ${places.join(' and in ')}. `,
    'The figures here are for this file alone; ', html('code', {}, 'temper check'), ' shows what is worth optimizing.');
}

function showSummary({summary, lines, pages}) {
  byId('program').textContent = baseName(summary.program);
  const sources = [...summary.profiles, ...(summary.trained ? ['a training run'] : [])];
  byId('sources').textContent = `${summary.program}, with ${sources.length ? 'the profile from ' + sources.join(', ') : 'no profile'}`;

  const figure = (label, value, remark) => html('div', {class: 'card'}, html('dt', {}, label), html('dd', {class: 'value'}, value), html('dd', {class: 'note'}, remark));
  const changed = (label, change, spell) => figure(label, changeMark(change), changeText(change, spell));
  const most = curves => changeAt(curves, curves.shares.findIndex(share => share > 0.9899));
  const profiled = summary.quality ? [
    changed('Taken branches', summary.takenBranches, summary.basis.briefCount),
    changed('Hot code', summary.hotBytes, bytes),
    changed('Cache lines for 99%', most(lines), whole),
    changed('Pages for 99%', most(pages), whole),
  ] : [];
  const leftOut = summary.leftOut ? `; ${whole(summary.leftOut)} more are not worth a copy` : '';
  byId('figures').append(
    ...profiled,
    figure(summary.quality ? 'Functions optimized' : 'Functions copied', whole(summary.copied), `of ${whole(summary.functions)}${leftOut}`),
    changed('File size', summary.fileBytes, bytes));
  byId('verdict').append(moduleVerdict(summary));
  if (summary.elsewhere) byId('warnings').append(elsewhereNote(summary.elsewhere));
  byId('warnings').append(...summary.warnings.map(warning));

  for (const id of summary.quality ? [] : ['heat', 'footprint', 'quality']) {
    byId(id).hidden = document.querySelector(`nav [data-section="${id}"]`).hidden = true;
  }
}
