// The heat maps of the address space.

function showHeat({cellSize, before, after}, functions, choose) {
  const hottest = [...before, ...after].flatMap(region => region.cells).reduce((most, cell) => Math.max(most, cell.share), 1e-9);
  const top = 10 ** Math.ceil(Math.log10(hottest));
  const squares = after.reduce((sum, region) => sum + (region.end - region.start) / cellSize, 0);
  const scale = {cellSize, top, columns: squares > 2048 ? 128 : squares > 512 ? 64 : 32};
  new HeatMap(byId('heat-before'), before, scale, functions, choose);
  new HeatMap(byId('heat-after'), after, scale, functions, choose);

  const size = cellSize < 1024 ? `${cellSize} bytes` : `${cellSize / 1024} KiB`;
  byId('heat-note').textContent = `Each square is ${size} of code, in the order of addresses, coloured by its share of the executed instructions.`;
  const floor = level => twoDigits(100 * top / 10 ** (heatLevels + 1 - level)) + '%';
  byId('heat-legend').append(legendItem('heat0', 'never ran'), legendItem('heat1', 'under ' + floor(2)));
  for (let level = 2; level <= heatLevels; level++) byId('heat-legend').append(legendItem('heat' + level, 'from ' + floor(level)));
}

class HeatMap {
  constructor(card, regions, scale, functions, choose) {
    Object.assign(this, scale, {functions, choose});
    this.cursor = svg('rect', {class: 'cursor', 'pointer-events': 'none', width: 1.4, height: 1.4});
    this.readout = html('p', {class: 'note readout', role: 'status'}, 'Point at a square, or use the arrow keys. A click or Enter opens its hottest function.');
    for (const region of regions) {
      const share = region.cells.reduce((sum, cell) => sum + cell.share, 0);
      const held = share > 0.99999 ? '100%' : percent(share); // the cells' shares are rounded
      card.append(
        html('p', {class: 'region'}, html('span', {}, region.name), html('span', {class: 'note'}, `${bytes(region.end - region.start)}, ${held} of execution`)),
        this.draw(region));
    }
    card.append(this.readout);
  }

  draw(region) {
    const {cellSize, columns} = this;
    const first = Math.floor(region.start / cellSize), count = Math.ceil(region.end / cellSize) - first;
    const cells = new Map(region.cells.map(cell => [cell.addr / cellSize - first, cell]));
    const outlines = Array(heatLevels + 1).fill('');
    for (let i = 0; i < count; i++) {
      outlines[heatLevel(cells.get(i)?.share ?? 0, this.top, 1)] += `M${i % columns} ${Math.floor(i / columns)}h.88v.88h-.88z`;
    }
    const picture = svg('svg', {
      class: 'heat', viewBox: `0 0 ${columns} ${Math.ceil(count / columns)}`, tabindex: 0, role: 'application', 'aria-label': `Heat map of ${region.name}`,
    }, outlines.map((d, level) => d && svg('path', {d, class: 'heat' + level})));

    let at = [...cells.keys()].reduce((best, i) => cells.get(i).share > (cells.get(best)?.share ?? 0) ? i : best, 0);
    const moveTo = i => {
      at = clamp(i, 0, count - 1);
      picture.append(filled(this.cursor, {x: at % columns - 0.26, y: Math.floor(at / columns) - 0.26}, []));
      const cell = cells.get(at);
      this.readout.textContent = `${hex((first + at) * cellSize)}: ${cell ? `${percent(cell.share)}, most of it in ${this.functions[cell.function].name}` : 'never ran'}`;
    };
    const point = event => {
      const box = picture.getBoundingClientRect(), side = box.width / columns;
      moveTo(Math.floor((event.clientY - box.top) / side) * columns + Math.floor((event.clientX - box.left) / side));
    };
    const open = () => cells.has(at) && this.choose(this.functions[cells.get(at).function]);
    picture.addEventListener('pointermove', point);
    picture.addEventListener('focus', () => moveTo(at));
    picture.addEventListener('click', event => {
      point(event);
      open();
    });
    onKeys(picture, {
      ArrowLeft: () => moveTo(at - 1), ArrowRight: () => moveTo(at + 1),
      ArrowUp: () => moveTo(at - columns), ArrowDown: () => moveTo(at + columns), Enter: open,
    });
    return picture;
  }
}
