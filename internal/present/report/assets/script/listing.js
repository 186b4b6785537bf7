// A disassembly. Only the rows in view exist as elements, so its length does not matter.

class Listing {
  static rowHeight = 18; // as in listing.css
  // By the origin map's kinds.
  static marks = [
    ['', ' '], ['', ' '], ['recoded', '~'], ['inserted', '+'], ['inserted', '+'],
    ['recoded', '>'], ['recoded', '>'], // inlined without a frame
    ['recoded', '>'], ['recoded', '<'], ['recoded', '<'], ['recoded', '<'], // the way into an inlined call, and those out
    ['recoded', '?'], ['recoded', '?'], // a promoted call
    ['inserted', '+'],
  ];

  constructor(id, choose) {
    const element = byId(id);
    Object.assign(this, {element, choose, remark: byId(`${id}-remark`), rows: []});
    element.addEventListener('scroll', () => this.paint());
    new ResizeObserver(() => this.paint()).observe(element);
    element.addEventListener('click', event => {
      const row = this.rows[event.target.closest('[data-row]')?.dataset.row];
      if (row && getSelection().isCollapsed) this.chooseRun(row.run);
    });
    onKeys(element, {ArrowDown: () => this.step(1), ArrowUp: () => this.step(-1)});
  }

  show(detail, runs, whyEmpty) {
    Object.assign(this, {detail, rows: [], current: undefined, block: undefined, stops: runs.filter(run => run.label)});
    this.say('');
    for (const run of runs) {
      if (run.section) this.rows.push({run, section: run.section});
      run.row = this.rows.length;
      if (detail.blocks.length) this.rows.push({run});
      let addr = run.addr;
      for (const [size, text, kind] of run.lines) {
        this.rows.push({run, addr, size, text: detail.texts[text], kind});
        addr += size;
      }
    }
    this.window = html('div', {class: 'window'});
    this.element.replaceChildren(runs.length ? styled(html('div', {}, this.window), {height: `${this.rows.length * Listing.rowHeight}px`}) : note(whyEmpty));
    this.element.scrollTo(0, 0);
    this.painted = undefined;
    this.paint();
  }

  step(direction) {
    if (!this.stops.length) return this.element.scrollBy(0, direction * Listing.rowHeight);
    const row = this.current?.row ?? -1;
    const next = direction > 0 ? this.stops.find(run => run.row > row) : this.stops.findLast(run => run.row < row);
    this.chooseRun(next ?? this.current ?? this.stops[0]);
    this.reveal();
  }

  chooseRun(run) {
    if (!this.detail.blocks.length) return;
    this.current = run;
    this.choose(run, this);
  }

  chooseAddress(address) {
    const index = this.rows.findIndex(({addr, size}) => addr <= address && address < addr + size);
    if (index < 0) return;
    this.rows[index].isLinked = true;
    this.chooseRun(this.rows[index].run);
    this.painted = undefined;
    this.revealRow(index);
  }

  // An empty listing says why by itself.
  lacks(block) {
    return this.rows.length > 0 && !this.stops.some(run => run.block === block);
  }

  // The remark stays until another block is chosen.
  say(text) {
    this.remark.textContent = text;
    this.remark.hidden = !text;
  }

  mark(block, reveal) {
    this.block = block;
    this.say('');
    if (reveal) {
      this.current = this.stops.find(run => run.block === block);
      this.reveal();
    }
    this.painted = undefined;
    this.paint();
  }

  reveal() {
    if (this.current) this.revealRow(this.current.row);
  }

  revealRow(index) {
    const top = index * Listing.rowHeight, {scrollTop, clientHeight} = this.element;
    if (top < scrollTop || top > scrollTop + clientHeight - 4 * Listing.rowHeight) this.element.scrollTop = top - clientHeight / 4;
    this.paint();
  }

  paint() {
    const page = 40; // rows change a page at a time, so that small scrolls keep the reader's selection
    const first = Math.max(0, Math.floor(this.element.scrollTop / Listing.rowHeight / page) - 1) * page;
    if (!this.window || first === this.painted) return;
    this.painted = first;
    this.window.style.top = `${first * Listing.rowHeight}px`;
    this.window.replaceChildren(...this.rows.slice(first, first + 4 * page).map((row, i) => this.draw(row, first + i)));
  }

  draw({run, section, addr, text, kind, isLinked}, index) {
    if (section) return html('div', {class: 'section'}, section);
    const {blocks, basis} = this.detail, block = blocks[run.block];
    const count = block ? block.inferred : run.label && (run.count ?? 0);
    const isChosen = run === this.current || run.block === this.block;
    const row = (classes, ...children) => html('div',
      {class: sentences([classes, isChosen && 'chosen', isLinked && 'linked']), 'data-row': index},
      html('span', {class: `strip ${this.detail.heat(count)}`}), ...children);
    if (text === undefined) {
      return row('label', html('b', {}, run.label ?? 'between blocks'),
        count !== undefined && (count ? ` ×${basis.count(count)}` : ` ${basis.unseen}`),
        run.copies && `, over ${run.copies} copies`, block?.pad && ', landing pad');
    }
    const [style, sign] = Listing.marks[kind];
    return row(count === 0 || !run.label && this.stops.length ? 'code idle' : 'code',
      html('span', {class: 'address'}, addr.toString(16)), html('span', {class: style}, ` ${sign}${text}`));
  }
}
