// The table of functions.

const saved = change => change.before - change.after;
const unknown = () => html('span', {class: 'note', title: 'The profile has no counts for it'}, '–');
const gainCell = (f, change, spell) => f.counted ? changeCell(change, spell) : unknown();

// What tells a function from its overloads and from its template's other instances.
function signature({name, full}) {
  return full && full !== name && html('span', {class: 'signature'}, full.startsWith(name) ? full.slice(name.length) : `  ${full}`);
}

function outcomeCell(f, {reasons}) {
  if (f.skip) return html('span', {class: 'skip', title: reasons[f.skip].why}, f.skip);
  return html('span', {class: 'note'}, f.counted ? 'optimized' : 'copied');
}

// Numbers sort from the largest at first, and texts from A.
const tableColumns = [
  {title: 'Function', class: 'name', key: f => f.name, cell: f => html('button', {type: 'button', tabindex: -1, title: f.full ?? f.name}, f.name, signature(f))},
  {
    title: 'Execution', class: 'number', key: f => f.executed,
    cell: (f, {top}) => f.executed ? [percent(f.share), html('span', {class: 'meter'}, styled(html('span'), {width: `${100 * f.share / top}%`}))] : unknown(),
  },
  {title: 'Calls', class: 'number', key: f => f.calls, cell: (f, {basis}) => f.calls || f.counted ? basis.briefCount(f.calls) : unknown()},
  {
    title: 'Taken branches', hint: 'Sorts by the number saved', class: 'number', key: f => saved(f.taken),
    cell: (f, {basis}) => gainCell(f, f.taken, basis.briefCount),
  },
  {title: 'Hot bytes', hint: 'Sorts by the number saved', class: 'number', key: f => saved(f.hot), cell: f => gainCell(f, f.hot, bytes)},
  {title: 'Outcome', class: 'outcome', key: f => f.skip ?? '~', cell: outcomeCell},
];

class FunctionTable {
  static batch = 100;

  constructor(functions, reasons, basis, choose) {
    Object.assign(this, {reasons, basis, top: functions[0].share});
    Object.assign(this, {functions, column: tableColumns[1], direction: -1, body: byId('table').querySelector('tbody')});
    this.heads = tableColumns.map(column => {
      const button = html('button', {type: 'button', title: column.hint ?? ''}, column.title);
      button.addEventListener('click', () => this.sortBy(column));
      return html('th', {scope: 'col', class: column.class}, button);
    });
    byId('table').querySelector('tr').append(...this.heads);

    const detailed = functions.filter(f => f.packed).length;
    byId('functions-note').textContent = 'Temper optimizes a function by copying it; one that is not copied runs as before. '
      + 'Hot bytes are a function’s part of the cache lines that ran. ' + (detailed < functions.length
      ? `To keep this file small, graphs and disassembly are limited to the ${whole(detailed)} hottest functions; the others are in italics.`
      : 'Choose a function to see its graph and disassembly.');
    byId('uncopied-label').textContent = `Only those not copied (${whole(functions.filter(f => f.skip).length)})`;

    byId('search').addEventListener('input', () => this.refresh());
    byId('uncopied').addEventListener('change', () => this.refresh());
    byId('more').addEventListener('click', () => this.focus(this.body.rows.length));
    const open = f => choose(f, this.query.addressOf(f));
    this.body.addEventListener('click', event => {
      const index = event.target.closest('tr').sectionRowIndex;
      this.focus(index);
      open(this.matches[index]);
    });
    const step = n => event => this.focus(event.target.closest('tr').sectionRowIndex + n);
    onKeys(this.body, {ArrowDown: step(1), ArrowUp: step(-1), PageDown: step(10), PageUp: step(-10), Home: () => this.focus(0)});
    onKeys(byId('search'), {ArrowDown: () => this.focus(0), Enter: () => this.matches.length && open(this.matches[0])});
    this.refresh();
  }

  sortBy(column) {
    this.direction = column === this.column ? -this.direction : column.class === 'number' ? -1 : 1;
    this.column = column;
    this.refresh();
  }

  refresh() {
    const query = this.query = new Query(byId('search').value), onlyUncopied = byId('uncopied').checked;
    const {column: {key}, direction} = this;
    const found = this.functions.filter(f => query.matches(f)), ranks = new Map(found.map(f => [f, query.rank(f)]));
    this.matches = found
      .filter(f => f.skip || !onlyUncopied)
      .sort((a, b) => ranks.get(a) - ranks.get(b) || direction * ((key(a) > key(b)) - (key(a) < key(b))));
    this.heads.forEach((head, i) => head.ariaSort = tableColumns[i] !== this.column ? null : direction > 0 ? 'ascending' : 'descending');
    byId('matches').textContent = `${whole(this.matches.length)} of ${plural(this.functions.length, 'function')}`;
    byId('no-match').textContent = this.matches.length ? '' : this.whyNoMatch(found.length);
    this.body.replaceChildren();
    this.extend();
    this.setTabStop(0);
    byId('table').scrollTop = 0;
  }

  // Takes how many functions match the search, copied or not.
  whyNoMatch(found) {
    const {text, isAddress, words} = this.query;
    if (!text) return 'Every function in this report was copied.';
    if (found) return `Only copied functions match “${text}”. Clear the box above to see them.`;
    return isAddress ? noFunctionAt(words[0].address) : `No function matches “${text}”. ${whatIsListed}`;
  }

  extend() {
    const shown = this.body.rows.length;
    this.body.append(...this.matches.slice(shown, shown + FunctionTable.batch).map(f => html('tr', {class: f.packed ? '' : 'brief'},
      tableColumns.map(column => html('td', {class: column.class}, column.cell(f, this))))));
    byId('more').hidden = this.body.rows.length === this.matches.length;
    this.mark(this.chosen);
  }

  // The rows share one stop of the Tab key, and the arrow keys move it.
  setTabStop(index) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    this.tabStop = this.body.rows[index]?.querySelector('button');
    if (this.tabStop) this.tabStop.tabIndex = 0;
  }

  focus(index) {
    if (index >= this.body.rows.length) this.extend();
    this.setTabStop(clamp(index, 0, this.body.rows.length - 1));
    this.tabStop?.focus();
  }

  mark(f) {
    this.chosen = f;
    for (const row of this.body.rows) row.ariaCurrent = this.matches[row.sectionRowIndex] === f ? 'true' : null;
  }
}
