// Drawing a function's graph, which dagre lays out in a worker.

class GraphView {
  static charWidth = 6.7; // of the font in graph.css

  constructor(choose) {
    Object.assign(this, {choose, element: byId('graph'), nodes: new Map()});
    this.workerURL = URL.createObjectURL(new Blob([byId('worker').textContent], {type: 'text/javascript'}));
    byId('drawn').addEventListener('change', () => this.layOut());
    byId('zoom-in').addEventListener('click', () => this.zoomTo(this.zoom * 1.4));
    byId('zoom-out').addEventListener('click', () => this.zoomTo(this.zoom / 1.4));
    byId('zoom-fit').addEventListener('click', () => this.size && this.zoomTo(Math.min(1, this.fitsWidth(), (this.element.clientHeight - 2) / this.size.height)));
  }

  show(detail) {
    Object.assign(this, {detail, block: undefined});
    this.layOut();
  }

  stop() {
    this.worker?.terminate();
    this.nodes.clear();
    this.size = undefined;
    this.element.replaceChildren();
    this.element.ariaBusy = null;
  }

  layOut() {
    this.stop();
    const {detail} = this, say = text => byId('graph-note').textContent = text;
    byId('graph-pane').hidden = !detail.blocks.length; // a function that is unsafe to copy has none
    if (!detail.blocks.length) return;
    const part = subgraph(detail, Number(byId('drawn').value), this.block);
    const widthOf = text => text.length * GraphView.charWidth;
    const nodes = part.blocks.map(id => {
      const block = detail.blocks[id], lines = countLines(detail, block);
      const title = `B${id}` + (id === 0 ? ' entry' : block.table ? ' jump table' : block.pad ? ' landing pad' : '');
      return {id, title, lines, width: Math.max(...[title, ...lines.map(line => line.join(' '))].map(widthOf)) + 24, height: 24 + 14 * lines.length};
    });
    const hottest = part.edges.reduce((most, e) => Math.max(most, e.inferred ?? 0), 1);
    const edges = part.edges.map(e => {
      const label = edgeLabel(e, detail.basis), strength = Math.sqrt((e.inferred ?? 0) / hottest);
      // Heavy edges come out short and straight.
      return {...e, label, strength, width: widthOf(label), height: label ? 12 : 0, weight: 1 + Math.round(8 * strength)};
    });

    say('Laying out…');
    this.element.ariaBusy = 'true';
    this.worker = new Worker(this.workerURL);
    this.worker.onerror = error => {
      this.stop();
      say(`The layout failed (${error.message}). Try fewer blocks.`);
    };
    this.worker.onmessage = ({data}) => {
      this.stop();
      this.draw(nodes, edges, data);
      say([
        nodes.length < detail.blocks.length ? `${whole(nodes.length)} of ${whole(detail.blocks.length)} blocks.` : `${plural(nodes.length, 'block')}.`,
        part.edgesLeftOut && `${plural(part.edgesLeftOut, 'cold edge')} left out.`,
        edges.some(e => e.bridge) && 'Dotted ways pass through others.',
        edges.some(e => e.label.includes('→')) && 'Edges read measured → inferred.',
      ].filter(Boolean).join(' '));
    };
    this.worker.postMessage({nodes, edges});
  }

  draw(nodes, edges, layout) {
    this.size = layout;
    this.picture = svg('svg', {viewBox: `0 0 ${layout.width} ${layout.height}`},
      svg('marker', {id: 'arrow', viewBox: '0 0 8 8', refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: 'userSpaceOnUse', orient: 'auto'},
        svg('path', {d: 'M0 0L8 4L0 8z'})),
      edges.map((edge, i) => drawEdge(edge, layout.edges[i])),
      edges.map((edge, i) => edge.label && drawCount(edge, layout.edges[i])),
      nodes.map((node, i) => this.drawNode(node, layout.nodes[i])));
    this.element.append(this.picture);
    this.zoomTo(clamp(this.fitsWidth(), 0.75, 1));
    this.reveal(this.block ?? 0);
    if (this.block !== undefined) this.mark(this.block, false);
  }

  drawNode({id, title, lines, width, height}, {x, y}) {
    const block = this.detail.blocks[id];
    const node = svg('g', {class: `node${block.inferred === 0 ? ' idle' : ''}`, transform: `translate(${x - width / 2} ${y - height / 2})`},
      svg('rect', {class: 'box', width, height, rx: 4}),
      svg('rect', {class: this.detail.heat(block.inferred), x: 3, y: 3, width: 6, height: height - 6, rx: 2}),
      svg('text', {class: 'title', x: 15, y: 15}, title),
      lines.map(([label, count], i) => {
        const y = 29 + 14 * i;
        return svg('g', {}, svg('text', {class: 'label', x: 15, y}, label),
          svg('text', {class: label === 'inferred' && isCorrected(block) ? 'changed' : '', x: width - 8, y, 'text-anchor': 'end'}, count));
      }));
    node.addEventListener('click', () => this.choose(id, this));
    this.nodes.set(id, node);
    return node;
  }

  fitsWidth() {
    return (this.element.clientWidth - 2) / this.size.width;
  }

  // The middle of the view stays where it is.
  zoomTo(zoom) {
    if (!this.size) return;
    const view = this.element, {clientWidth, clientHeight} = view;
    const x = (view.scrollLeft + clientWidth / 2) / view.scrollWidth, y = (view.scrollTop + clientHeight / 2) / view.scrollHeight;
    this.zoom = clamp(zoom, 0.01, 2);
    filled(this.picture, {width: this.size.width * this.zoom, height: this.size.height * this.zoom}, []);
    view.scrollTo(x * view.scrollWidth - clientWidth / 2, y * view.scrollHeight - clientHeight / 2);
  }

  mark(block, reveal) {
    this.block = block;
    if (block !== undefined && !this.nodes.has(block)) return this.layOut();
    for (const [id, node] of this.nodes) node.classList.toggle('chosen', id === block);
    if (reveal && block !== undefined) this.reveal(block);
  }

  reveal(block) {
    const node = this.nodes.get(block).getBoundingClientRect(), view = this.element.getBoundingClientRect();
    this.element.scrollBy(node.x + node.width / 2 - view.x - view.width / 2, node.y + node.height / 2 - view.y - view.height / 2);
  }
}

const isCorrected = ({measured, inferred}) => measured !== undefined && inferred !== undefined && measured !== inferred;

function edgeLabel(edge, {count, briefCount}) {
  const {measured, inferred} = edge;
  const spell = isCorrected(edge) && [briefCount, count].find(spell => spell(measured) !== spell(inferred));
  if (spell) return `${spell(measured)} → ${spell(inferred)}`;
  return inferred ? briefCount(inferred) : '';
}

function drawCount(edge, {x, y}) {
  return svg('g', {class: 'count'},
    svg('rect', {x: x - edge.width / 2 - 2, y: y - 7, width: edge.width + 4, height: 14}),
    svg('text', {class: isCorrected(edge) ? 'changed' : '', x, y: y + 4}, edge.label));
}

// The layout gives a line with corners, which this rounds.
function drawEdge({bridge, inferred, strength}, {points}) {
  let d = `M${points[0].x} ${points[0].y}`;
  for (let i = 1; i < points.length - 1; i++) {
    const p = points[i], next = points[i + 1];
    d += `Q${p.x} ${p.y} ${(p.x + next.x) / 2} ${(p.y + next.y) / 2}`;
  }
  d += `L${points.at(-1).x} ${points.at(-1).y}`;
  return svg('path', {d, class: `edge${bridge ? ' bridge' : inferred === 0 ? ' idle' : ''}`, 'stroke-width': 1 + 2.5 * strength, 'marker-end': 'url(#arrow)'});
}
