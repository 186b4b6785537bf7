// The table of functions.

const saved = change => change.before - change.after;
const unknown = () => html('span', {class: 'note', title: 'The profile has no counts for it'}, '–');
const gainCell = (f, change, spell) => f.counted ? [html('span', {class: 'note'}, `${spell(change.before)} → ${spell(change.after)}`), changeMark(change)] : unknown();

// What tells a function from its overloads and from its template's other instances.
function signature({name, full}) {
  return full && full !== name && html('span', {class: 'signature'}, full.startsWith(name) ? full.slice(name.length) : `  ${full}`);
}

// Numbers sort from the largest at first, and texts from A.
const tableColumns = [
  {title: 'Function', class: 'name', key: f => f.name, cell: f => html('button', {type: 'button', tabindex: -1, title: f.full ?? f.name}, f.name, signature(f))},
  {
    title: 'Execution', class: 'number', key: f => f.executed,
    cell: (f, top) => f.executed ? [percent(f.share), html('span', {class: 'meter'}, styled(html('span'), {width: `${100 * f.share / top}%`}))] : unknown(),
  },
  {title: 'Calls', class: 'number', key: f => f.calls, cell: f => f.calls || f.counted ? brief(f.calls) : unknown()},
  {title: 'Taken branches', hint: 'Sorts by the number saved', class: 'number', key: f => saved(f.taken), cell: f => gainCell(f, f.taken, brief)},
  {title: 'Hot bytes', hint: 'Sorts by the number saved', class: 'number', key: f => saved(f.hot), cell: f => gainCell(f, f.hot, bytes)},
  {title: 'Outcome', class: 'outcome', key: f => f.skip ?? '~', cell: f => html('span', {class: f.skip ? 'skip' : 'note'}, f.skip ?? 'copied')},
];

class FunctionTable {
  static batch = 100;

  constructor(functions, choose) {
    Object.assign(this, {functions, column: tableColumns[1], direction: -1, body: byId('table').querySelector('tbody')});
    this.heads = tableColumns.map(column => {
      const button = html('button', {type: 'button', title: column.hint ?? ''}, column.title);
      button.addEventListener('click', () => this.sortBy(column));
      return html('th', {scope: 'col', class: column.class}, button);
    });
    byId('table').querySelector('tr').append(...this.heads);

    const detailed = functions.filter(f => f.packed).length;
    byId('functions-note').textContent = 'Hot bytes are a function’s part of the cache lines that ran. ' + (detailed < functions.length
      ? `To keep this file small, graphs and disassembly are limited to the ${whole(detailed)} hottest functions; the others are in italics.`
      : 'Choose a function to see its graph and disassembly.');
    byId('uncopied-label').textContent = `Only those not copied (${whole(functions.filter(f => f.skip).length)})`;

    byId('search').addEventListener('input', () => this.refresh());
    byId('uncopied').addEventListener('change', () => this.refresh());
    byId('more').addEventListener('click', () => this.focus(this.body.rows.length));
    this.body.addEventListener('click', event => {
      const index = event.target.closest('tr').sectionRowIndex;
      this.focus(index);
      choose(this.matches[index]);
    });
    const step = n => event => this.focus(event.target.closest('tr').sectionRowIndex + n);
    onKeys(this.body, {ArrowDown: step(1), ArrowUp: step(-1), PageDown: step(10), PageUp: step(-10), Home: () => this.focus(0)});
    onKeys(byId('search'), {ArrowDown: () => this.focus(0), Enter: () => this.matches.length && choose(this.matches[0])});
    this.refresh();
  }

  sortBy(column) {
    this.direction = column === this.column ? -this.direction : column.class === 'number' ? -1 : 1;
    this.column = column;
    this.refresh();
  }

  refresh() {
    const words = byId('search').value.toLowerCase().split(/\s+/).filter(Boolean), onlyUncopied = byId('uncopied').checked;
    const text = f => f.searched ??= [f.name, f.full, f.symbol, hex(f.addr), f.skip].join(' ').toLowerCase();
    const {column: {key}, direction} = this;
    this.matches = this.functions
      .filter(f => (f.skip || !onlyUncopied) && words.every(word => text(f).includes(word)))
      .sort((a, b) => direction * ((key(a) > key(b)) - (key(a) < key(b))));
    this.heads.forEach((head, i) => head.ariaSort = tableColumns[i] !== this.column ? null : direction > 0 ? 'ascending' : 'descending');
    byId('matches').textContent = `${whole(this.matches.length)} of ${plural(this.functions.length, 'function')}`;
    this.body.replaceChildren();
    this.extend();
    this.setTabStop(0);
    byId('table').scrollTop = 0;
  }

  extend() {
    const shown = this.body.rows.length, top = this.functions[0].share;
    this.body.append(...this.matches.slice(shown, shown + FunctionTable.batch).map(f => html('tr', {class: f.packed ? '' : 'brief'},
      tableColumns.map(column => html('td', {class: column.class}, column.cell(f, top))))));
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
