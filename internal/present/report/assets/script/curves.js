// The curves of how many cache lines or pages hold a share of execution.

const changeAt = (curves, i) => ({before: curves.before[i], after: curves.after[i]});

function showCurves(card, curves, noun) {
  const last = curves.shares.length - 2; // the one after it is for all of execution
  const marks = [1, 2, 3, 4].map(nines => nines * last / 4);
  const shareText = i => `${Number((100 * curves.shares[i]).toFixed(3))}%`;
  const picture = svg('svg', {class: 'curves', height: 210, role: 'img', 'aria-label': `Curves of the ${noun} before and after. The table below has their figures.`});
  // It is drawn at its real size, so that its text stays readable at any width.
  new ResizeObserver(() => drawCurves(picture, curves, last, marks, shareText)).observe(card);

  const columns = [...marks, last + 1];
  const row = (label, cell) => html('tr', {}, html('th', {scope: 'row'}, label), columns.map(i => html('td', {}, cell(i))));
  card.append(picture, html('div', {class: 'scrolls'}, html('table', {class: 'figures'},
    html('thead', {}, html('tr', {}, html('td'), columns.map(i => html('th', {scope: 'col'}, shareText(i))))),
    html('tbody', {},
      row([html('span', {class: 'key before'}), 'Before'], i => whole(curves.before[i])),
      row([html('span', {class: 'key after'}), 'After'], i => whole(curves.after[i])),
      row('Change', i => changeMark(changeAt(curves, i)))))));
}

// A round step that divides a range into at most five.
function tickStep(range) {
  const power = 10 ** Math.floor(Math.log10(Math.max(range / 5, 1)));
  return power * [1, 2, 5, 10].find(n => range <= 5 * n * power);
}

function drawCurves(picture, curves, last, marks, shareText) {
  const left = 42, right = picture.clientWidth - 24, top = 22, bottom = 186;
  const most = Math.max(curves.before[last], curves.after[last], 1), step = tickStep(most), ticks = Math.ceil(most / step);
  const x = i => left + (right - left) * i / last, y = n => bottom - (bottom - top) * n / (ticks * step);
  const points = counts => counts.slice(0, last + 1).map((n, i) => `${x(i)},${y(n)}`);
  const pointer = svg('g');
  picture.replaceChildren(
    ...Array.from({length: ticks + 1}, (_, i) => svg('g', {},
      svg('path', {class: 'grid', d: `M${left} ${y(i * step)}H${right}`}),
      svg('text', {x: left - 8, y: y(i * step) + 4, 'text-anchor': 'end'}, brief(i * step)))),
    ...[0, ...marks].map(i => svg('text', {x: x(i), y: bottom + 18, 'text-anchor': 'middle'}, shareText(i))),
    svg('polygon', {class: 'between', points: [...points(curves.before), ...points(curves.after).reverse()].join(' ')}),
    svg('polyline', {class: 'before', points: points(curves.before).join(' ')}),
    svg('polyline', {class: 'after', points: points(curves.after).join(' ')}),
    pointer);
  picture.onpointerleave = () => pointer.replaceChildren();
  picture.onpointermove = event => {
    const i = clamp(Math.round((event.clientX - picture.getBoundingClientRect().left - left) / (right - left) * last), 0, last);
    pointer.replaceChildren(
      svg('path', {class: 'pointer', d: `M${x(i)} ${top}V${bottom}`}),
      svg('text', {x: left, y: 12}, `${shareText(i)}: ${whole(curves.before[i])} → ${whole(curves.after[i])}`));
  };
}
