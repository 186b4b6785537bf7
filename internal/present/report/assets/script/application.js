// An application: the list of its modules, and the choice of one. The link #2/heat leads to a place in the second.

async function startApplication(application, contents) {
  const {modules} = application, rows = showApplication(application);
  const hottest = modules.findIndex(m => !m.refused);
  let shown, view, turns = 0;

  async function follow() {
    const [, number, place = ''] = /^#(\d+)(?:\/(.*))?$/.exec(location.hash) ?? [];
    const linked = modules[number - 1]?.refused === '', index = linked ? number - 1 : shown ?? hottest;
    if (index < 0) return;
    if (index !== shown) await open(index, place);
    else view?.goTo(place);
    if (linked && !place && index === shown) visit(byId('module'));
  }

  async function open(index, place) {
    shown = index;
    view?.close();
    view = undefined;
    rows.forEach((row, i) => row.ariaCurrent = i === index ? 'true' : null);
    const turn = ++turns;
    const data = await readContent(contents[index]);
    if (turn !== turns) return; // another was chosen meanwhile
    view = new ModuleView(data, `#${index + 1}/`);
    byId('back').addEventListener('click', () => rows[index].querySelector('a').focus({preventScroll: true}));
    await view.start(place);
  }

  addEventListener('hashchange', () => follow().catch(fail));
  // A link to the place that the address names already changes nothing by itself.
  addEventListener('click', event => {
    const hash = event.target.closest('a')?.hash;
    if (hash && hash === location.hash) follow().catch(fail);
  });
  await follow();
}

function visit(element) {
  element.focus({preventScroll: true});
  element.scrollIntoView();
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

  const rows = modules.map((m, index) => moduleRow(m, `#${index + 1}`, timed));
  const rest = html('tr', {id: 'rest'},
    html('th', {scope: 'row'}, 'In none of these'), shareCell(1 - total(modules), 'missing'),
    html('td', {colspan: 4, class: 'reason'}, 'The kernel, code that a JIT wrote, and modules that take little time.'));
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
  const changed = (change, spell) => html('td', {}, change.before
    ? [html('span', {class: 'note'}, `${spell(change.before)} → ${spell(change.after)}`), changeMark(change)] : '–');
  const outcome = m.refused ? [html('td', {colspan: 4, class: 'reason'}, html('span', {class: 'skip'}, 'Left alone'), ` It ${m.refused}.`)] : [
    html('td', {}, whole(m.copied), html('span', {class: 'note'}, ` of ${whole(m.functions)}`)),
    changed(m.takenBranches, brief), changed(m.hotBytes, bytes), changed(m.fileBytes, bytes),
  ];
  return html('tr', {},
    html('th', {scope: 'row', class: 'path'}, m.refused ? m.path : html('a', {href: link}, m.path)),
    timed && shareCell(m.share, m.refused ? 'guessed' : 'solid'),
    outcome);
}

function shareCell(share, colour) {
  const bar = styled(html('span', {class: colour}), {width: `${100 * clamp(share, 0, 1)}%`});
  return html('td', {class: 'share'}, percent(share > 1e-9 ? share : 0), html('span', {class: 'meter'}, bar));
}
