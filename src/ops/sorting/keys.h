// Any element as a signed integer that orders the same way, which is all that a backend sorts.
//
// The conversions are elementwise, so they fuse into what produces and what reads the sorted data.
#pragma once

#include <vector>

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// For real types, and reversible: -0.0 comes before 0.0, and NaNs, last in either direction, keep
/// their bits.
Array encode_keys(Array x, bool descending);
Array decode_keys(Array keys, DType dtype, bool descending);

/// Keys that are equal where the elements are, with all NaNs equal; the least significant first.
/// A real type gives one.
std::vector<Array> comparison_keys(Array x, bool descending);

}  // namespace lazyfire::detail
