#include "ops/sorting/keys.h"

#include <limits>
#include <utility>

#include "jit/record/primitives.h"
#include "lazyfire/elementwise.h"
#include "ops/common/along.h"

namespace lazyfire::detail {
namespace {

DType key_type(DType dtype) {
  return itemsize(dtype) == 8 ? int64 : int32;
}

std::int64_t highest_key(DType key) {
  return key == int64 ? INT64_MAX : INT32_MAX;
}

std::int64_t sign_bit(DType key) {
  return -highest_key(key) - 1;
}

/// How many bit patterns are NaNs of one sign.
std::int64_t nan_patterns(DType key) {
  return (std::int64_t{1} << (key == int64 ? 52 : 23)) - 1;
}

Array bits_as(Array x, DType dtype) {
  return jit::elementwise(Op::Bitcast, dtype, std::move(x));
}

/// Between sign-and-magnitude and two's complement order, in either direction.
Array reverse_negatives(const Array& bits) {
  return where(bits < 0, bits ^ highest_key(bits.dtype()), bits);
}

Array real_comparison_key(Array x, bool descending) {
  if (is_real_float(x.dtype())) {
    // Adding zero turns -0.0 into 0.0.
    x = where(isnan(x), std::numeric_limits<double>::quiet_NaN(), x + 0);
  }
  return encode_keys(std::move(x), descending);
}

}  // namespace

Array encode_keys(Array x, bool descending) {
  const DType dtype = x.dtype();
  const DType key = key_type(dtype);
  if (is_real_float(dtype)) {
    Array bits = bits_as(as(std::move(x), key == int64 ? float64 : float32), key);
    if (descending) bits = std::move(bits) ^ sign_bit(key);
    // Negative NaNs are now the lowest keys. The subtraction wraps them round to the highest.
    return reverse_negatives(bits) - nan_patterns(key);
  }
  Array keys = as(std::move(x), key);
  if (dtype == uint32 || dtype == uint64) keys = std::move(keys) ^ sign_bit(key);
  return descending ? invert(std::move(keys)) : std::move(keys);
}

Array decode_keys(Array keys, DType dtype, bool descending) {
  const DType key = keys.dtype();
  if (is_real_float(dtype)) {
    Array bits = reverse_negatives(std::move(keys) + nan_patterns(key));
    if (descending) bits = std::move(bits) ^ sign_bit(key);
    return as(bits_as(std::move(bits), key == int64 ? float64 : float32), dtype);
  }
  if (descending) keys = invert(std::move(keys));
  if (dtype == uint32 || dtype == uint64) keys = std::move(keys) ^ sign_bit(key);
  return as(std::move(keys), dtype);
}

std::vector<Array> comparison_keys(Array x, bool descending) {
  if (!is_complex(x.dtype())) return {real_comparison_key(std::move(x), descending)};
  const Array re = real(x);
  const Array im = imag(std::move(x));
  // NumPy's order: no NaN, then NaN in the imaginary part, in the real part, and in both.
  return {real_comparison_key(im, descending), real_comparison_key(re, descending),
          as(isnan(re), int32) * 2 + as(isnan(im), int32)};
}

}  // namespace lazyfire::detail
