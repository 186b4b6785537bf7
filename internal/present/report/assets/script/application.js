// An application: the list of its modules, and the choice of one.

async function startApplication(application, contents) {
  const {modules} = application;
  await Promise.all(modules.map(async (m, i) => m.summary = !m.refused && await readSummary(contents[i])));
  const rows = showApplication(application), hottest = modules.findIndex(m => !m.refused);
  let shown, view, latest;

  function indexOf(number) {
    const m = /^\d+$/.test(number) && modules[number - 1];
    if (m && !m.refused) return number - 1;
    showNotice(m ? `${m.path} was left alone, so it has no report. It ${m.refused}.`
      : `This report has no module “${number}”. A link starts with the number of a row, as #1/0x401136 does.`);
    return undefined;
  }

  await followLinks(async ([number, ...place]) => {
    const linked = number && indexOf(number), isLinked = linked !== undefined;
    const index = linked ?? (number && shown) ?? hottest, turn = latest = Symbol();
    if (index < 0) return;
    if (index !== shown) {
      const data = await readContent(contents[index]);
      if (turn !== latest) return; // another link was followed meanwhile
      view?.close();
      view = new ModuleView(data, index + 1);
      shown = index;
      rows.forEach((row, i) => row.ariaCurrent = i === index ? 'true' : null);
    }
    await view.goTo(isLinked ? place : []);
    if (turn !== latest || !isLinked) return;
    if (!place.length) visit(byId('module'));
    if (place.at(-1) === 'application') rows[index].querySelector('a').focus();
  });
}

// Returns the modules' rows.
function showApplication({name, modules, warnings}) {
  document.title = `${name} – Temper report`;
  byId('application-name').textContent = name;
  const total = list => list.reduce((sum, m) => sum + m.share, 0);
  const rewritten = modules.filter(m => !m.refused), timed = total(modules) > 0;
  byId('application-note').textContent = `${whole(rewritten.length)} of ${plural(modules.length, timed ? 'hot module' : 'module')} rewritten`
    + (timed ? `, with ${percent(total(rewritten))} of the CPU time` : '') + '. Choose one to see its report.';
  byId('share-head').hidden = !timed;
  if (rewritten.length) byId('application-verdict').append(applicationVerdict(rewritten));

  const rows = modules.map((m, index) => moduleRow(m, linkTo(index + 1), timed));
  const rest = html('tr', {id: 'rest'},
    html('th', {scope: 'row'}, 'In none of these'), shareCell(1 - total(modules), 'missing'),
    html('td', {colspan: 5, class: 'reason'}, 'The kernel, code that a JIT wrote, and modules that take little time.'));
  const body = byId('modules').querySelector('tbody');
  body.append(...rows, ...(timed ? [rest] : []));
  body.addEventListener('click', event => event.target.closest('a') || event.target.closest('tr').querySelector('a')?.click());
  const links = [...body.querySelectorAll('a')];
  const step = n => event => links[links.indexOf(event.target) + n]?.focus();
  onKeys(body, {ArrowDown: step(1), ArrowUp: step(-1)});

  byId('application-warnings').append(...[...warnings, ...moduleWarnings(modules)].map(warning));
  byId('application').hidden = false;
  return rows;
}

// A warning that several modules have is given once.
function moduleWarnings(modules) {
  const texts = new Set(modules.flatMap(m => m.warnings));
  return [...texts].map(text => `${modules.filter(m => m.warnings.includes(text)).map(m => m.path).join(', ')}: ${text}`);
}

function moduleRow(m, link, timed) {
  return html('tr', {},
    html('th', {scope: 'row', class: 'path'}, m.refused ? m.path : html('a', {href: link}, m.path)),
    timed && shareCell(m.share, m.refused ? 'guessed' : 'solid'),
    m.refused
      ? html('td', {colspan: 5, class: 'reason'}, html('span', {class: 'skip'}, 'Left alone'), ` It ${m.refused}.`)
      : rewriteCells(m));
}

// A narrow page has no room for the table's head, and shows each cell's label instead.
function rewriteCells(m) {
  const cell = (label, ...content) => html('td', {'data-label': label}, ...content);
  const changed = (label, change, spell) => cell(label, change.before ? changeCell(change, spell) : '–');
  const grade = gradeOf(m.summary);
  return [
    cell('Profile', html('span', {class: grade.isGood ? 'better' : 'skip'}, grade.word)),
    cell('Functions copied', whole(m.copied), html('span', {class: 'note'}, ` of ${whole(m.functions)}`)),
    changed('Taken branches', m.takenBranches, m.summary.basis.briefCount),
    changed('Hot code', m.hotBytes, bytes),
    changed('File size', m.fileBytes, bytes),
  ];
}

function shareCell(share, colour) {
  const bar = styled(html('span', {class: colour}), {width: `${100 * clamp(share, 0, 1)}%`});
  return html('td', {class: 'share', 'data-label': 'CPU time'}, percent(share > 1e-9 ? share : 0), html('span', {class: 'meter'}, bar));
}
