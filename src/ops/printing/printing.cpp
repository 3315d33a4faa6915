#include "lazyfire/printing.h"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "lazyfire/manipulation.h"
#include "ops/common/along.h"

namespace lazyfire {
namespace {

constexpr std::int64_t most_printed = 1000;
constexpr std::int64_t printed_at_each_end = 3;

template <class T, class Format>
std::vector<std::string> format_each(const Array& x, const Format& format) {
  std::vector<std::string> cells;
  for (const T value : x.to_vector<T>()) cells.push_back(format(value));
  return cells;
}

std::vector<std::string> element_texts(const Array& x) {
  const auto plain = [](auto value) { return fmt::format("{}", value); };
  if (x.dtype() == bool_) return format_each<bool>(x, plain);
  if (x.dtype() == uint64) return format_each<std::uint64_t>(x, plain);
  if (is_integer(x.dtype())) return format_each<std::int64_t>(x, plain);
  const int digits = std::min(2 * itemsize(real_type(x.dtype())) - 1, 8);
  return format_each<std::complex<double>>(x, [&](std::complex<double> z) {
    const std::string re = fmt::format("{:.{}g}", z.real(), digits);
    return is_complex(x.dtype()) ? fmt::format("{}{:+.{}g}j", re, z.imag(), digits) : re;
  });
}

class Printer {
 public:
  explicit Printer(Array x) : whole_(x.shape()) {
    const bool abbreviates = x.size() > most_printed;
    for (int axis = 0; abbreviates && axis < x.ndim(); ++axis) {
      if (whole_[axis] <= 2 * printed_at_each_end) continue;
      x = concatenate({detail::between(x, axis, 0, printed_at_each_end),
                       detail::between(x, axis, -printed_at_each_end)},
                      axis);
    }
    shown_ = x.shape();
    cells_ = element_texts(x);
    for (const std::string& cell : cells_) width_ = std::max(width_, cell.size());
  }

  std::string next_block(int axis) {
    if (axis == shown_.size()) return fmt::format("{:>{}}", cells_[next_++], width_);
    const int inner = shown_.size() - 1 - axis;
    const std::string gap = std::string(inner, '\n') + std::string(inner > 0 ? axis + 1 : 1, ' ');
    std::string text = "[";
    for (std::int64_t i = 0; i < shown_[axis]; ++i) {
      if (i == printed_at_each_end && shown_[axis] < whole_[axis]) text += gap + "...";
      if (i > 0) text += gap;
      text += next_block(axis + 1);
    }
    return text + "]";
  }

 private:
  Dims whole_;
  Dims shown_;
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

std::string to_string(const Array& x) {
  return x.size() == 0 ? "[]" : Printer(x).next_block(0);
}

std::ostream& operator<<(std::ostream& stream, const Array& x) {
  return stream << to_string(x);
}

}  // namespace lazyfire
