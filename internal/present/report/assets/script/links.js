// The page's address, which alone says what is shown. So Back, Forward, reloading and sharing all work alike.
//
// A link has up to three parts: an application's module, an address in a function, and a section. #2/0x401136/heat has
// them all.

// Takes any case, with or without the prefix that the listings leave out.
const parseAddress = text => /^(0x)?[0-9a-f]+$/i.test(text) ? parseInt(text, 16) : undefined;

const linkTo = (...parts) => '#' + parts.filter(Boolean).join('/');
const linkParts = () => location.hash.slice(1).toLowerCase().split('/').filter(Boolean);

function navigate(link) {
  if (link !== location.hash) location.hash = link;
  else dispatchEvent(new HashChangeEvent('hashchange', {oldURL: location.href}));
}

// Calls follow with the parts of the address, now and whenever it changes.
async function followLinks(follow) {
  let firstFocus;
  const followAddress = () => {
    byId('notice').hidden = true;
    return follow(linkParts());
  };
  const changed = async ({oldURL}) => {
    if (!new URL(oldURL).hash) firstFocus = document.activeElement;
    await followAddress();
    // Back to where the reader began: the browser restores the scrolling, but not the focus.
    if (!location.hash) firstFocus?.focus({preventScroll: true});
  };
  addEventListener('hashchange', event => changed(event).catch(fail));
  addEventListener('click', event => {
    const link = event.target.closest('a')?.hash;
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(link);
  });
  byId('notice').querySelector('button').addEventListener('click', () => byId('notice').hidden = true);
  await followAddress();
}

// Says that a link does not lead where it claims to.
function showNotice(text) {
  byId('notice').querySelector('span').textContent = text;
  byId('notice').hidden = false;
}

// Brings a part of the page to the top. The Tab key goes on from there.
function visit(element, focused = element) {
  focused.tabIndex = -1;
  focused.focus({preventScroll: true});
  element.scrollIntoView();
}
