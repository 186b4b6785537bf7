// The chosen function: its facts, and the one block that its graph and its listings all show.

class DetailView {
  constructor(detailed) {
    this.detailed = detailed;
    const choose = (block, source) => this.chooseBlock(block, source);
    this.graph = new GraphView(choose);
    this.old = new Listing(byId('old'), choose);
    this.new = new Listing(byId('new'), choose);
  }

  async show(f) {
    this.wanted = f;
    byId('detail').ariaBusy = 'true';
    const detail = f.packed && await unpack(f.packed);
    if (this.wanted !== f) return;
    byId('detail').ariaBusy = null;
    byId('name').textContent = f.name;
    byId('signature').textContent = f.full ?? '';
    byId('symbol').textContent = f.symbol ?? '';
    byId('facts').textContent = this.facts(f, detail).filter(Boolean).join(' ');
    byId('panes').hidden = !detail;
    if (!detail) return this.graph.stop();

    const hottest = detail.blocks.reduce((most, block) => Math.max(most, block.inferred ?? 0), 0);
    detail.heat = count => 'heat' + heatLevel(count, hottest, 0.5);
    this.detail = detail;
    this.old.show(detail, detail.old, 'The end of this function is not known.');
    this.new.show(detail, detail.new, f.skip ? `Not copied: ${f.skip}.` : 'It has no copy of its own.');
    this.graph.show(detail);
  }

  close() {
    this.wanted = undefined;
    this.graph.stop();
    URL.revokeObjectURL(this.graph.workerURL);
  }

  facts(f, detail) {
    return [
      `At ${hex(f.addr)}.`,
      f.executed && `${percent(f.share)} of execution.`,
      f.calls && `${plural(f.calls, 'call')}.`,
      f.counted && `Taken branches: ${whole(f.taken.before)} → ${whole(f.taken.after)}.`,
      f.counted && detail && `${describeInference(detail.inference)}.`,
      f.skip && `Not copied: ${f.skip}.`,
      !detail && `Graphs and disassembly are limited to the ${whole(this.detailed)} hottest functions.`,
      !detail && !f.skip && `For this one, make a report with <% js .Only %> ${hex(f.addr)}.`,
    ];
  }

  chooseBlock(block, source) {
    for (const view of [this.graph, this.old, this.new]) view.mark(block, view !== source);
    byId('chosen-block').textContent = `B${block}: ${countLines(this.detail, this.detail.blocks[block]).join(', ')}`;
  }
}

// What was measured of a block, and what was inferred.
function countLines(detail, {measured, inferred, samples}) {
  const lines = [];
  if (detail.sampled) lines.push(`samples ${whole(samples ?? 0)}`);
  if (!detail.sampled || measured !== undefined) lines.push(`measured ${measured === undefined ? '–' : whole(measured)}`);
  return [...lines, `inferred ${inferred === undefined ? '–' : whole(inferred)}`];
}
