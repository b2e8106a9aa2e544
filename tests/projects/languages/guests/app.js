import { lookup } from 'example:words/catalog';

class Tally {
  counts = new Map();

  add(word) {
    const key = word.toLowerCase();
    this.counts.set(key, (this.counts.get(key) ?? 0) + 1);
    return this.counts.get(key);
  }
}

export const text = {
  Tally,

  describe(shape, mode, mark) {
    if (shape.tag === 'none') throw 'nothing to describe';
    let words = JSON.stringify(shape.val, (_, it) => (typeof it === 'bigint' ? `${it}n` : it), 1);
    if (mode.loud) words = words.toUpperCase();
    if (mode.reversed) words = [...words].reverse().join('');
    return words.replace(/\s+/g, mark);
  },

  make(keys) {
    const shapes = keys.map((key) => {
      const item = lookup(key);
      return item ? { tag: 'boxed', val: item } : { tag: 'label', val: key };
    });
    return [...shapes, { tag: 'dot', val: [-keys.length, 2n ** 64n - 1n] }, { tag: 'none' }];
  },

  primes(below) {
    const found = [];
    for (let n = 2; n < below; n++) if (found.every((it) => n % it)) found.push(n);
    return new Uint32Array(found);
  },
};
