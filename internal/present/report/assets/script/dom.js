// Making elements. Strings only ever become text nodes, so no name can become markup.

const byId = id => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const note = (...children) => html('p', {class: 'note'}, ...children);
const clamp = (n, low, high) => Math.max(low, Math.min(high, n));

// The security policy forbids style attributes, but not this.
function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

function onKeys(element, actions) {
  element.addEventListener('keydown', event => {
    if (Object.hasOwn(actions, event.key) && !(event.altKey || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      actions[event.key](event);
    }
  });
}

const legendItem = (colour, ...text) => html('li', {}, html('span', {class: `swatch ${colour}`}), ...text);
