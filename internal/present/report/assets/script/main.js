// Unpacking the data, and starting the views.

async function unpack(base64) {
  const packed = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), c => c.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

function fail(error) {
  byId('failure').textContent = `The report cannot be shown: ${error.message}. The file may be damaged, or the browser too old.`;
  byId('failure').hidden = false;
}

async function start() {
  const data = await unpack(byId('overview').textContent);
  const details = byId('details').textContent.split('\n');
  const {functions} = data;
  const executed = functions.reduce((sum, f) => sum + f.executed, 0);
  functions.forEach((f, index) => Object.assign(f, {index, share: f.executed / (executed || 1), packed: details[index]}));
  document.querySelector('main').hidden = false;

  const detail = new DetailView(details.filter(Boolean).length);
  const table = new FunctionTable(functions, choose);
  function choose(f) {
    history.replaceState(null, '', '#' + hex(f.addr));
    table.mark(f);
    detail.show(f).then(() => byId('detail').scrollIntoView({block: 'nearest'}), fail);
  }
  showSummary(data);
  showHeat(data.heat, functions, choose);
  showCurves(byId('lines'), data.lines, 'lines');
  showCurves(byId('pages'), data.pages, 'pages');
  showQuality(data);

  const linked = () => functions.find(f => '#' + hex(f.addr) === location.hash);
  addEventListener('hashchange', () => linked() && choose(linked()));
  const first = linked() ?? functions[0];
  table.mark(first);
  await detail.show(first);
  if (linked()) byId('detail').scrollIntoView();
  performance.mark('ready');
  document.body.dataset.ready = '';
}

function main() {
  start().catch(fail);
}
