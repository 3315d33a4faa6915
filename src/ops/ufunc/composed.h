// The ufuncs that are more than one op. Their operands are converted already.
#pragma once

#include "lazyfire/array.h"

namespace lazyfire::detail::composed {

Array power(Array&& base, Array&& exponent);
Array gcd(Array&& a, Array&& b);
Array lcm(Array&& a, Array&& b);
Array ldexp(Array&& x, Array&& exponent);
Array radians(Array&& x);
Array degrees(Array&& x);

}  // namespace lazyfire::detail::composed
