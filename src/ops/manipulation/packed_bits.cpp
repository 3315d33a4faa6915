// Eight flags to a byte, and back. The eight are handled together, as one little-endian word.
#include <algorithm>

#include "core/fail.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"

namespace lazyfire {
namespace {

constexpr std::uint64_t lowest_bits = 0x0101010101010101;
constexpr std::uint64_t rising_bits = 0x8040201008040201;   // bit i of byte i
constexpr std::uint64_t falling_bits = 0x0102040810204080;  // bit 7 - i of byte i

// 1 in each byte that is not zero.
Array flag_bytes(Array words) {
  Array carried = (words & (0x7F * lowest_bits)) + 0x7F * lowest_bits;
  return ((std::move(carried) | std::move(words)) >> 7) & lowest_bits;
}

// With zeros after the last axis, up to `length`.
Array zero_extended(Array x, std::int64_t length) {
  if (length <= x.shape().back()) return x;
  std::vector<Ends<std::int64_t>> widths(static_cast<std::size_t>(x.ndim()));
  widths.back().after = length - x.shape().back();
  return pad(std::move(x), widths);
}

}  // namespace

Array packbits(Array x, std::optional<std::int64_t> axis, BitOrder order) {
  if (is_inexact(x.dtype())) {
    detail::fail<TypeError>("packbits: expected integers or booleans, not {}", x.dtype());
  }
  x = atleast_1d(std::move(x));
  const int along = detail::axis_or_flatten("packbits", x, axis);
  const Dims layout = plain_order(detail::Internals::layout(x));
  x = moveaxis(std::move(x), along, -1);
  if (itemsize(x.dtype()) > 1) x = astype(std::move(x), bool_);
  const std::int64_t length = detail::checked_sum(x.shape().back(), 7) / 8 * 8;
  x = ascontiguousarray(zero_extended(std::move(x), length));
  if (detail::Internals::layout(x).offset % 8 != 0) x = detail::jit::copy(std::move(x));
  Array gathered = flag_bytes(view(std::move(x), uint64)) *
                   (order == BitOrder::Big ? rising_bits : falling_bits);
  return detail::in_order(astype(moveaxis(std::move(gathered), -1, along) >> 56, uint8), layout);
}

Array unpackbits(Array x, std::optional<std::int64_t> axis, std::optional<std::int64_t> count,
                 BitOrder order) {
  if (x.dtype() != uint8) detail::fail<TypeError>("unpackbits: expected uint8, not {}", x.dtype());
  x = atleast_1d(std::move(x));
  const int along = detail::axis_or_flatten("unpackbits", x, axis);
  const std::int64_t total = detail::checked_product(x.shape()[along], 8);
  if (count && *count < -total) {
    detail::fail<ValueError>("unpackbits: count {} drops more than all {} bits", *count, total);
  }
  const Dims layout = plain_order(detail::Internals::layout(x));
  Array spread = astype(moveaxis(std::move(x), along, -1), uint64) * lowest_bits &
                 (order == BitOrder::Big ? falling_bits : rising_bits);
  Array bits = view(ascontiguousarray(flag_bytes(std::move(spread))), uint8);
  if (count) {
    bits = zero_extended(std::move(bits), *count);
    bits = detail::between(bits, bits.ndim() - 1, 0, *count);
  }
  return detail::in_order(moveaxis(std::move(bits), -1, along), layout);
}

}  // namespace lazyfire
