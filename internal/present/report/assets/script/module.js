// The report on one program or library.

// content.go describes the lines.
async function readSummary(element) {
  const text = element.textContent, summary = await unpack(text.slice(0, text.indexOf(' ')));
  return {...summary, basis: new Basis(summary.basis)};
}

async function readContent(element) {
  const [[, overview], ...details] = element.textContent.split('\n').filter(Boolean).map(line => line.split(' '));
  const data = {summary: await readSummary(element), ...await unpack(overview)};
  const {functions} = data;
  const executed = functions.reduce((sum, f) => sum + f.executed, 0);
  functions.forEach((f, index) => Object.assign(f, {index, share: f.executed / (executed || 1)}));
  for (const [index, packed] of details) functions[index].packed = packed;
  return data;
}

// Each view starts from a new copy of the frame, so nothing of an earlier one's elements or listeners is left.
// The number is the module's in an application's links.
class ModuleView {
  constructor(data, number) {
    const {functions, reasons, summary: {basis}} = data, choose = (f, address) => this.choose(f, address);
    Object.assign(this, {functions, number});
    byId('module').replaceChildren(byId('module-frame').content.cloneNode(true));
    this.detail = new DetailView(functions.filter(f => f.packed).length, reasons, basis);
    this.table = new FunctionTable(functions, reasons, basis, choose);
    showSummary(data);
    showHeat(data.heat, functions, basis, choose);
    showCurves(byId('lines'), data.lines, 'lines');
    showCurves(byId('pages'), data.pages, 'pages');
    showQuality(data);
    onKeys(byId('detail'), {Escape: () => this.opener?.focus()});
  }

  choose(f, address = f.addr) {
    this.opener = document.activeElement;
    byId('escape').hidden = false;
    navigate(linkTo(this.number, hex(address)));
  }

  // Shows what a link names after the module: an address, a section, both or neither.
  async goTo(parts) {
    const address = parseAddress(parts[0] ?? ''), sectionName = parts.slice(address === undefined ? 0 : 1).join('/');
    const linked = this.functions.find(f => f.addr === address) ?? this.functions.find(f => holds(f, address));
    const links = [...byId('module').querySelectorAll('nav a:not([hidden])')];
    const section = links.some(link => link.dataset.section === sectionName) && byId(sectionName);
    if (address !== undefined && !linked) showNotice(noFunctionAt(address));
    else if (sectionName && !section) showNotice(`This report has no section or address “${sectionName}”.`);
    for (const link of links) link.href = linkTo(this.number, linked && hex(address), link.dataset.section);

    const f = linked ?? this.functions[0], turn = this.turn = Symbol();
    this.table.mark(f);
    await this.detail.show(f, linked ? address : f.addr);
    if (turn !== this.turn) return; // another link was followed meanwhile
    if (section && sectionName !== 'detail') visit(section);
    else if (section || linked) visit(byId('detail'), byId('name'));
  }

  close() {
    this.turn = undefined;
    this.detail.close();
  }
}
