// Spelling numbers and joining words.

const whole = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0}).format;
const brief = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3}).format;
const twoDigits = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 2}).format;
const hex = address => '0x' + address.toString(16);
const plural = (n, noun, spell = whole) => `${spell(n)} ${noun}${n === 1 ? '' : 's'}`;
const roughly = n => '≈' + brief(Number(n.toPrecision(2)));
const roughPercent = share => twoDigits(100 * share) + '%';
const baseName = path => path.split('/').pop();
const sentences = list => list.filter(Boolean).join(' ');

function bytes(n) {
  const step = clamp(Math.floor(Math.log10(n || 1) / 3), 0, 3);
  return `${Number((n / 1000 ** step).toPrecision(3))} ${['B', 'kB', 'MB', 'GB'][step]}`;
}

// Rounding never makes a part read as nothing or as the whole.
function percent(share) {
  if (share <= 0 || share > 1 - 1e-12) return share > 0 ? '100%' : '0%';
  if (share < 1e-6) return '<0.0001%';
  if (share > 0.999) return '>99.9%';
  return (share < 0.01 ? twoDigits(100 * share) : (100 * share).toFixed(1)) + '%';
}

// Less is better in every figure that changes.
function changeMark({before, after}) {
  if (before === after) return html('span', {class: 'change'}, '0%');
  const size = Math.abs(after / before - 1);
  const text = before === 0 ? 'new' : (after < before ? '−' : '+') + (size < 0.01 ? (100 * size).toFixed(1) : brief(Math.round(100 * size))) + '%';
  return html('span', {class: `change ${after < before ? 'better' : 'worse'}`}, text);
}

const changeText = ({before, after}, spell) => `${spell(before)} → ${spell(after)}`;
const changeCell = (change, spell) => [html('span', {class: 'note'}, changeText(change, spell)), changeMark(change)];

const heatLevels = 7;

// Level 0 was not seen to run. The others are steps of a given number of decades down from the top.
function heatLevel(value, top, decades) {
  return value > 0 ? clamp(heatLevels + 1 - Math.ceil(Math.log10(top / value) / decades), 1, heatLevels) : 0;
}
