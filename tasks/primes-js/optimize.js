function findPrimes(n) {
  const primes = [];
  for (let candidate = 2; candidate <= n; candidate++) {
    let isPrime = true;
    for (let divisor = 2; divisor < candidate; divisor++) {
      if (candidate % divisor === 0) isPrime = false;
    }
    if (isPrime) primes.push(candidate);
  }
  return primes;
}

module.exports = { findPrimes };
