// Finding functions by name, reason or address.

const holds = (f, address) => f.ranges.some(([start, end]) => start <= address && address < end);

// A word such as "add" is more likely a part of a name than an address.
const addressIn = word => /\d/.test(word) ? parseAddress(word) : undefined;

class Query {
  constructor(text) {
    this.text = text.trim();
    this.lower = this.text.toLowerCase();
    this.words = this.lower.split(/\s+/).filter(Boolean).map(word => ({word, address: addressIn(word)}));
  }

  matches(f) {
    f.searched ??= [f.name, f.full, f.symbol, hex(f.addr), f.skip].join(' ').toLowerCase();
    return this.words.every(({word, address}) => f.searched.includes(word) || holds(f, address));
  }

  // The address in a function that was asked for, if any.
  addressOf(f) {
    return this.words.find(({address}) => holds(f, address))?.address;
  }

  // The lower, the more surely this is the function that was meant.
  rank(f) {
    if (!this.text) return 0;
    const names = [f.name, f.full, f.symbol].filter(Boolean), name = f.name.toLowerCase();
    return [
      names.includes(this.text),
      names.some(other => other.toLowerCase() === this.lower),
      this.addressOf(f) !== undefined,
      name.endsWith('.' + this.lower) || name.endsWith('::' + this.lower), // less its package, class or namespace
      true,
    ].indexOf(true);
  }

  get isAddress() {
    return this.words.length === 1 && this.words[0].address !== undefined;
  }
}

const whatIsListed = 'The report lists only the functions that ran, were called or were copied.';
const noFunctionAt = address => `No function in this report holds the address ${hex(address)}. ${whatIsListed} `
  + 'Its addresses are those in the file, without the offset at which it is loaded.';
