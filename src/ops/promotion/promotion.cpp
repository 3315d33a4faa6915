#include "lazyfire/promotion.h"

#include <array>
#include <optional>

#include "core/fail.h"
#include "core/internals.h"
#include "core/settings.h"

namespace lazyfire {
namespace {

using detail::Internals;

constexpr std::array<std::string_view, 5> casting_names = {"no", "equiv", "safe", "same_kind",
                                                           "unsafe"};

// Booleans, then integers, floats and complex numbers.
int kind_rank(DType type) {
  if (is_inexact(type)) return is_complex(type) ? 3 : 2;
  return type == bool_ ? 0 : 1;
}

DType default_of_kind(DType type) {
  if (type == bool_) return type;
  const detail::Settings& settings = detail::settings();
  if (is_integer(type)) return settings.default_ip;
  return is_complex(type) ? promote_types(settings.default_fp, complex64) : settings.default_fp;
}

DType promote_with_number(DType typed, DType number) {
  if (kind_rank(number) <= kind_rank(typed)) return typed;
  return is_real_float(typed) ? promote_types(typed, complex64) : default_of_kind(number);
}

}  // namespace

Casting parse_casting(std::string_view text) {
  for (std::size_t i = 0; i < casting_names.size(); ++i) {
    if (casting_names[i] == text) return static_cast<Casting>(i);
  }
  detail::fail<ValueError>(
      "casting must be one of 'no', 'equiv', 'safe', 'same_kind' or 'unsafe', not '{}'", text);
}

std::string_view name(Casting casting) {
  return casting_names[static_cast<std::size_t>(casting)];
}

bool can_cast(DType from, DType to, Casting casting) {
  if (from == to || casting == Casting::Unsafe) return true;
  if (casting == Casting::Safe) return promote_types(from, to) == to;
  return casting == Casting::SameKind && kind_rank(from) <= kind_rank(to) &&
         !(is_signed_integer(from) && is_unsigned_integer(to));
}

DType result_type(const Array& x) {
  return Internals::is_weak(x) && x.dtype() != uint64 ? default_of_kind(x.dtype()) : x.dtype();
}

DType result_type(const Array& a, const Array& b) {
  if (Internals::is_weak(b)) {
    return promote_with_number(Internals::is_weak(a) ? default_of_kind(a.dtype()) : a.dtype(),
                               b.dtype());
  }
  if (Internals::is_weak(a)) return promote_with_number(b.dtype(), a.dtype());
  return promote_types(a.dtype(), b.dtype());
}

DType result_type(std::span<const Array> operands) {
  if (operands.empty()) detail::fail<ValueError>("at least one array or dtype is required");
  if (operands.size() == 1) return result_type(operands[0]);
  // Promotion is not associative: int8, uint8 and float16 meet in float16 if it goes first.
  std::optional<DType> common;
  for (const bool inexact : {true, false}) {
    for (const Array& x : operands) {
      if (Internals::is_weak(x) || is_inexact(x.dtype()) != inexact) continue;
      common = promote_types(common.value_or(bool_), x.dtype());
    }
  }
  DType result = common.value_or(bool_);
  for (const Array& x : operands) {
    if (Internals::is_weak(x)) result = promote_with_number(result, x.dtype());
  }
  return result;
}

}  // namespace lazyfire
