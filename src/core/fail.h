// Throwing an error whose message holds the actual values.
#pragma once

#include <fmt/core.h>

#include "lazyfire/device.h"
#include "lazyfire/dims.h"
#include "lazyfire/dtype.h"
#include "lazyfire/error.h"

namespace lazyfire::detail {

/// Marks an error that no other implementation could avoid, so that a binding need not ask one.
struct Final {};
struct TooLarge : ValueError, Final {
  using ValueError::ValueError;
};
struct OutOfBounds : IndexError, Final {
  using IndexError::IndexError;
};

/// `fail<ValueError>("stack: shapes {} and {} differ", a.shape(), b.shape())`
template <class Exception, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<const Args&...> format,
                                                 const Args&... args) {
  throw Exception(fmt::vformat(format, fmt::make_format_args(args...)));
}

/// Lets fmt print a `T` as the text that `Derived::text` gives.
template <class T, class Derived>
struct TextFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(const T& value, fmt::format_context& context) {
    auto out = context.out();
    for (const char letter : Derived::text(value)) *out++ = letter;
    return out;
  }
};

}  // namespace lazyfire::detail

template <>
struct fmt::formatter<lazyfire::Dims>
    : lazyfire::detail::TextFormatter<lazyfire::Dims, fmt::formatter<lazyfire::Dims>> {
  static std::string text(const lazyfire::Dims& dims) { return lazyfire::to_string(dims); }
};

template <>
struct fmt::formatter<lazyfire::DType>
    : lazyfire::detail::TextFormatter<lazyfire::DType, fmt::formatter<lazyfire::DType>> {
  static std::string_view text(lazyfire::DType dtype) { return lazyfire::name(dtype); }
};

template <>
struct fmt::formatter<lazyfire::Device>
    : lazyfire::detail::TextFormatter<lazyfire::Device, fmt::formatter<lazyfire::Device>> {
  static std::string text(lazyfire::Device device) { return device.name(); }
};
