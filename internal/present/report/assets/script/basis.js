// What the page may claim of a count, by what it rests on. basis.go defines the bases.

class Basis {
  constructor(name) {
    this.hasProfile = name !== 'none';
    this.isSampled = name === 'sampled';
    this.isEstimate = name === 'sampled' || name === 'estimated';
    // What is known of code whose count is zero.
    this.unseen = {counted: 'never ran', sampled: 'not sampled'}[name] ?? 'not in the profile';
    this.count = this.isEstimate ? roughly : whole;
    this.briefCount = this.isEstimate ? roughly : brief;
  }
}
