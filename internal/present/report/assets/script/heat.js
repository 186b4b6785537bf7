// The heat maps of the address space.

function showHeat({cellSize, before, after}, functions, basis, choose) {
  const hottest = [...before, ...after].flatMap(region => region.cells).reduce((most, cell) => Math.max(most, cell.share), 1e-9);
  const top = 10 ** Math.ceil(Math.log10(hottest));
  const squares = after.reduce((sum, region) => sum + (region.end - region.start) / cellSize, 0);
  const scale = {cellSize, top, columns: squares > 2048 ? 128 : squares > 512 ? 64 : 32};
  const ranBefore = new Set(before.flatMap(region => region.cells.map(cell => cell.addr)));
  new HeatMap(byId('heat-before'), before, {...scale, functions, basis, ranBefore, choose});
  new HeatMap(byId('heat-after'), after, {...scale, functions, basis, ranBefore, choose});

  const size = cellSize < 1024 ? `${cellSize} bytes` : `${cellSize / 1024} KiB`;
  byId('heat-note').textContent = `Each square is ${size} of code, in the order of addresses, coloured by its share of the executed instructions.`;
  const floor = level => twoDigits(100 * top / 10 ** (heatLevels + 1 - level)) + '%';
  const hasUncounted = before.some(region => region.uncounted.length);
  filled(byId('heat-legend'), {}, [
    legendItem('heat0', `${basis.unseen}, or moved`),
    hasUncounted && legendItem('heat-unknown', 'not counted'),
    legendItem('heat1', 'under ' + floor(2)),
  ]);
  for (let level = 2; level <= heatLevels; level++) byId('heat-legend').append(legendItem('heat' + level, 'from ' + floor(level)));
}

class HeatMap {
  constructor(card, regions, settings) {
    Object.assign(this, settings);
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
    const cells = new Map(region.cells.map(cell => [cell.addr, cell])), uncounted = new Set(region.uncounted);
    const squares = Array.from({length: count}, (_, i) => {
      const addr = (first + i) * cellSize, cell = cells.get(addr);
      return {i, addr, cell, isUncounted: !cell && uncounted.has(addr), x: i % columns, y: Math.floor(i / columns)};
    });
    const colourOf = s => s.isUncounted ? 'heat-unknown' : 'heat' + heatLevel(s.cell?.share ?? 0, this.top, 1);
    const outline = group => group.map(({x, y}) => `M${x} ${y}h.88v.88h-.88z`).join('');
    const picture = svg('svg', {
      class: 'heat', viewBox: `0 0 ${columns} ${Math.ceil(count / columns)}`, tabindex: 0, role: 'application',
      'aria-label': `Heat map of ${region.name}`,
    }, [...Map.groupBy(squares, colourOf)].map(([colour, group]) => svg('path', {d: outline(group), class: colour})));
    this.listen(picture, squares);
    return picture;
  }

  listen(picture, squares) {
    const {columns} = this, shareOf = square => square.cell?.share ?? 0;
    let at = squares.reduce((hottest, square) => shareOf(square) > shareOf(hottest) ? square : hottest);
    const moveTo = i => {
      at = squares[clamp(i, 0, squares.length - 1)];
      picture.append(filled(this.cursor, {x: at.x - 0.26, y: at.y - 0.26}, []));
      this.readout.textContent = `${hex(at.addr)}: ${this.describe(at)}`;
    };
    const point = event => {
      const box = picture.getBoundingClientRect(), side = box.width / columns;
      const column = clamp(Math.floor((event.clientX - box.left) / side), 0, columns - 1);
      moveTo(Math.max(Math.floor((event.clientY - box.top) / side), 0) * columns + column);
    };
    const step = n => () => {
      moveTo(at.i + n);
      this.cursor.scrollIntoView({block: 'nearest'});
    };
    const open = () => this.functionOf(at) && this.choose(this.functionOf(at));
    // A click's own position is cut to whole pixels, and so may lie in another square than the pointer does.
    picture.addEventListener('pointermove', point);
    picture.addEventListener('pointerdown', point);
    picture.addEventListener('click', open);
    picture.addEventListener('focus', () => moveTo(at.i));
    onKeys(picture, {
      ArrowLeft: step(-1), ArrowRight: step(1), ArrowUp: step(-columns), ArrowDown: step(columns), Enter: open,
    });
  }

  functionOf({addr, cell, isUncounted}) {
    if (cell) return this.functions[cell.function];
    const overlaps = ([start, end]) => start < addr + this.cellSize && addr < end;
    return isUncounted && this.functions.find(f => f.skip && !f.counted && f.ranges.some(overlaps));
  }

  describe(square) {
    const f = this.functionOf(square);
    if (square.cell) return `${percent(square.cell.share)}, most of it in ${f.name}`;
    if (square.isUncounted) return f ? `not counted, in ${f.name}` : 'not counted, since it cannot be copied';
    return this.ranBefore.has(square.addr) ? 'moved to the copies' : this.basis.unseen;
  }
}
