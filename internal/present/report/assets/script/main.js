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
  const contents = [...document.querySelectorAll('script.content')];
  const packed = byId('application-data').textContent;
  await (packed ? startApplication(await unpack(packed), contents) : startFile(contents[0]));
  performance.mark('ready');
  document.body.dataset.ready = '';
}

async function startFile(content) {
  const view = new ModuleView(await readContent(content));
  document.title = `${byId('program').textContent} – Temper report`;
  await followLinks(parts => view.goTo(parts));
}

function main() {
  start().catch(fail);
}
