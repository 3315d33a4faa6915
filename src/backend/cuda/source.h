// The text of one CUDA translation unit, as it is being written.
//
// Kernels keep to the part of CUDA C++ that is also C, with no header and no template: it is the
// cheapest to compile, and a reader can paste it into any CUDA tool.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "lazyfire/dtype.h"

namespace lazyfire::detail::cuda_backend {

inline constexpr int warp_size = 32;

/// What kernels call a real dtype: "f32", "u8", "bool" and so on. An "f16" is its bits.
std::string_view type_name(DType dtype);

/// The same, but for an element in memory, where a bool is a byte.
std::string_view memory_type_name(DType dtype);

class Source {
 public:
  template <class... Args>
  void line(fmt::format_string<const Args&...> format, const Args&... args) {
    append(fmt::vformat(format, fmt::make_format_args(args...)));
  }

  /// Writes the line, then opens a brace and indents.
  template <class... Args>
  void open(fmt::format_string<const Args&...> format, const Args&... args) {
    append(fmt::vformat(format, fmt::make_format_args(args...)) + " {");
    ++depth_;
  }
  void otherwise();
  void close();

  /// Puts `definition` above the kernel, once per name, and returns the name. Each `$` in the
  /// definition stands for the name.
  std::string define(std::string name, std::string_view definition);

  /// Wraps the lines written since the last call in a function with this heading.
  void end_function(std::string_view heading);

  /// The type names, the definitions and the functions.
  std::string text() const;

 private:
  void append(std::string_view text);

  std::vector<std::string> defined_;
  std::string definitions_;
  std::string functions_;
  std::string body_;
  int depth_ = 1;
};

}  // namespace lazyfire::detail::cuda_backend
