// The report on one program or library.

// content.go describes the lines.
async function readContent(element) {
  const [overview, ...lines] = element.textContent.split('\n').filter(Boolean);
  const data = await unpack(overview);
  const {functions} = data;
  const executed = functions.reduce((sum, f) => sum + f.executed, 0);
  functions.forEach((f, index) => Object.assign(f, {index, share: f.executed / (executed || 1)}));
  for (const [index, packed] of lines.map(line => line.split(' '))) functions[index].packed = packed;
  return data;
}

// Each view starts from a new copy of the frame, so nothing of an earlier one's elements or listeners is left.
// A link to a place in it, which is a section's id or a function's address, is the prefix and that place.
class ModuleView {
  constructor(data, prefix) {
    const {functions} = data, choose = f => this.choose(f);
    Object.assign(this, {functions, prefix});
    byId('module').replaceChildren(byId('module-frame').content.cloneNode(true));
    this.detail = new DetailView(functions.filter(f => f.packed).length);
    this.table = new FunctionTable(functions, choose);
    showSummary(data);
    showHeat(data.heat, functions, choose);
    showCurves(byId('lines'), data.lines, 'lines');
    showCurves(byId('pages'), data.pages, 'pages');
    showQuality(data);
    for (const link of byId('module').querySelectorAll('nav a:not(#back)')) link.href = prefix + link.hash.slice(1);
  }

  functionAt(place) {
    return this.functions.find(f => hex(f.addr) === place);
  }

  async start(place) {
    const linked = this.functionAt(place), first = linked ?? this.functions[0];
    this.table.mark(first);
    await this.detail.show(first);
    if (!this.closed) this.showSection(linked ? 'detail' : place);
  }

  goTo(place) {
    const linked = this.functionAt(place);
    if (linked) this.choose(linked);
    else this.showSection(place);
  }

  showSection(id) {
    const section = [...byId('module').querySelectorAll('section')].find(section => section.id === id);
    if (!section) return;
    section.tabIndex = -1; // the Tab key goes on from there
    section.focus({preventScroll: true});
    section.scrollIntoView();
  }

  choose(f) {
    history.replaceState(null, '', this.prefix + hex(f.addr));
    this.table.mark(f);
    this.detail.show(f).then(() => this.closed || byId('detail').scrollIntoView({block: 'nearest'}), fail);
  }

  close() {
    this.closed = true;
    this.detail.close();
  }
}
