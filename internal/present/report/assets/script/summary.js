// The heading and the headline figures.

function showSummary({summary, lines, pages}) {
  const name = summary.program.split('/').pop();
  document.title = `${name} – Temper report`;
  byId('program').textContent = name;
  const sources = [...summary.profiles, ...(summary.trained ? ['a training run'] : [])];
  byId('sources').textContent = `${summary.program}, with ${sources.length ? 'the profile from ' + sources.join(', ') : 'no profile'}`;

  const figure = (label, value, remark) => html('div', {class: 'card'}, html('dt', {}, label), html('dd', {class: 'value'}, value), html('dd', {class: 'note'}, remark));
  const changed = (label, change, spell) => figure(label, changeMark(change), `${spell(change.before)} → ${spell(change.after)}`);
  const most = curves => changeAt(curves, curves.shares.findIndex(share => share > 0.9899));
  const profiled = summary.quality ? [
    changed('Taken branches', summary.takenBranches, brief),
    changed('Hot code', summary.hotBytes, bytes),
    changed('Cache lines for 99%', most(lines), whole),
    changed('Pages for 99%', most(pages), whole),
  ] : [];
  byId('figures').append(
    ...profiled,
    figure('Functions copied', whole(summary.copied), `of ${whole(summary.functions)}`),
    changed('File size', summary.fileBytes, bytes));
  byId('warnings').append(...summary.warnings.map(text => html('p', {class: 'warning'}, html('strong', {}, 'Warning: '), text)));

  for (const id of summary.quality ? [] : ['heat', 'footprint', 'quality']) {
    byId(id).hidden = document.querySelector(`nav [href="#${id}"]`).hidden = true;
  }
}
