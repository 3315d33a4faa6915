#include "backend/cuda/source.h"

#include <algorithm>
#include <array>
#include <utility>

namespace lazyfire::detail::cuda_backend {
namespace {

constexpr std::string_view type_definitions = R"(typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef unsigned short f16;
typedef float f32;
typedef double f64;
)";

}  // namespace

std::string_view type_name(DType dtype) {
  static constexpr std::array<std::string_view, 12> names = {
      "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64"};
  return names.at(static_cast<std::size_t>(dtype));
}

std::string_view memory_type_name(DType dtype) {
  return type_name(dtype == bool_ ? uint8 : dtype);
}

void Source::otherwise() {
  --depth_;
  open("}} else");
}

void Source::close() {
  --depth_;
  append("}");
}

std::string Source::define(std::string name, std::string_view definition) {
  if (std::find(defined_.begin(), defined_.end(), name) != defined_.end()) return name;
  definitions_ += '\n';
  for (const char letter : definition) {
    if (letter == '$') {
      definitions_ += name;
    } else {
      definitions_ += letter;
    }
  }
  definitions_ += '\n';
  defined_.push_back(name);
  return name;
}

void Source::end_function(std::string_view heading) {
  functions_ += fmt::format("\n{} {{\n{}}}\n", heading, std::exchange(body_, {}));
}

std::string Source::text() const {
  return fmt::format("{}{}{}", type_definitions, definitions_, functions_);
}

void Source::append(std::string_view text) {
  body_.append(2 * static_cast<std::size_t>(depth_), ' ').append(text).push_back('\n');
}

}  // namespace lazyfire::detail::cuda_backend
