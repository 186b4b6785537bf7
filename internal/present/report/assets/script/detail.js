// The chosen function: its facts, and the one block that its graph and its listings all show.

class DetailView {
  constructor(detailed, reasons, basis) {
    Object.assign(this, {detailed, reasons, basis});
    const chooseRun = (run, source) => this.chooseRun(run, source);
    this.graph = new GraphView((block, source) => this.chooseBlock(block, source));
    this.old = new Listing('old', chooseRun);
    this.new = new Listing('new', chooseRun);
  }

  // An address past the function's entry also chooses the block that holds it.
  async show(f, address) {
    if (f === this.shown?.f && address === this.shown.address) return this.shown.done;
    const shown = this.shown = {f, address};
    byId('detail').ariaBusy = 'true';
    shown.done = Promise.resolve(f.packed && unpack(f.packed)).then(detail => {
      if (shown !== this.shown) return;
      byId('detail').ariaBusy = null;
      this.describe(f, detail, address);
      this.showPanes(f, detail);
      if (detail && address !== f.addr) for (const listing of [this.old, this.new]) listing.chooseAddress(address);
    });
    return shown.done;
  }

  close() {
    this.shown = undefined;
    this.graph.stop();
    URL.revokeObjectURL(this.graph.workerURL);
  }

  describe(f, detail, address) {
    byId('name').textContent = f.name;
    byId('signature').textContent = f.full ?? '';
    byId('symbol').textContent = f.symbol ?? '';
    byId('facts').textContent = sentences(this.facts(f, detail, address));
    byId('outcome').replaceChildren(...this.outcome(f));
    byId('outcome').className = f.skip ? 'warning' : 'note';
  }

  facts(f, detail, address) {
    const {count} = this.basis, calls = plural(f.calls, 'call', count);
    return [
      address === f.addr ? `At ${hex(f.addr)}.` : `At ${hex(f.addr)}, and holds ${hex(address)}.`,
      f.executed && `${percent(f.share)} of execution.`,
      f.calls && (f.counted ? `${calls}.` : `Its callers’ counts suggest ${calls}.`),
      f.counted && `Taken branches: ${count(f.taken.before)} → ${count(f.taken.after)}.`,
      f.counted && detail && `${describeInference(detail.inference)}.`,
      !detail && `Graphs and disassembly are limited to the ${whole(this.detailed)} hottest functions.`,
      !detail && !f.skip && `For this one, make a report with <% js .Only %> ${hex(f.addr)}.`,
    ];
  }

  outcome(f) {
    if (f.skip) {
      const {why, remedy} = this.reasons[f.skip];
      return [html('strong', {}, `Not copied, so not optimized: ${f.skip}.`), ` ${why} ${remedy}`];
    }
    return f.counted
      ? [html('strong', {}, 'Optimized.'), ' It was copied in the new order, and the copy runs in its place.']
      : [html('strong', {}, 'Copied,'), ' but with no counts to order its blocks by.'];
  }

  showPanes(f, detail) {
    byId('panes').hidden = !detail;
    byId('chosen-block').textContent = '';
    if (!detail) return this.graph.stop();
    const hottest = detail.blocks.reduce((most, block) => Math.max(most, block.inferred ?? 0), 0);
    detail.heat = count => 'heat' + heatLevel(count, hottest, 0.5);
    detail.basis = this.basis;
    byId('old-hint').textContent = detail.blocks.length
      ? 'Click a block, or press ↑ and ↓, to follow it.'
      : 'A function that is unsafe to copy has no blocks and no graph.';
    this.detail = detail;
    this.old.show(detail, detail.old, 'The end of this function is not known.');
    this.new.show(detail, detail.new, f.skip ? `Not copied: ${f.skip}.` : 'It has no copy of its own.');
    this.graph.show(detail);
  }

  chooseRun(run, source) {
    if (run.block >= 0) return this.chooseBlock(run.block, source);
    for (const view of [this.graph, this.old, this.new]) view.mark(undefined, view !== source);
    const text = run.label
      ? `This is ${run.label}, which Temper inlined here. It has no place in this function’s graph or old order.`
      : 'This code is in no block: it is padding, a jump that only leads on, or out of reach.';
    source.say(text);
    byId('chosen-block').textContent = text;
  }

  chooseBlock(id, source) {
    for (const view of [this.graph, this.old, this.new]) view.mark(id, view !== source);
    const block = this.detail.blocks[id], lacking = [this.old, this.new].filter(listing => listing.lacks(id));
    for (const listing of lacking) listing.say(whyNoCode(id, block));
    const counts = countLines(this.detail, block).map(line => line.join(' ')).join(', ');
    byId('chosen-block').textContent = sentences([`B${id}: ${counts}.`, lacking.length && whyNoCode(id, block)]);
  }
}

function whyNoCode(id, {table, trivial}) {
  if (table) return `B${id} stands for a jump table, and has no instructions.`;
  if (trivial) return `B${id} is only a jump or padding, which the copy does without.`;
  return `B${id} was left behind. If it is reached, it runs in the original.`;
}

// What was measured of a block, and what was inferred. Each line has a label and a figure.
function countLines({sampled, basis}, {measured, inferred, samples}) {
  const spell = count => count === undefined ? '–' : basis.count(count);
  return [
    sampled && ['samples', whole(samples ?? 0)],
    (measured !== undefined || !sampled && !basis.isEstimate) && ['measured', spell(measured)],
    ['inferred', spell(inferred)],
  ].filter(Boolean);
}
