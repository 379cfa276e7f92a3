const coupons = new Map();

function applyDiscount(code) {
  return coupons.get(code).percent;
}

setTimeout(() => console.log(applyDiscount('WINTER')), 20);
