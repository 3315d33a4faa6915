// Writing LLVM IR as text.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cpu/target.h"
#include "core/support/function_ref.h"
#include "lazyfire/dtype.h"

namespace lazyfire::detail::cpu_backend {

/// A scalar if it has one lane, else a vector. A bool is an `i1`.
struct Type {
  DType dtype = int64;
  int lanes = 1;

  std::string text() const;
  /// As it appears in the name of an intrinsic, such as "v8f32".
  std::string suffix() const;
};

struct Value {
  std::string name;
  Type type;

  std::string typed() const { return type.text() + " " + name; }
};

/// A stack slot. The optimiser turns these into registers, which spares us writing phi nodes.
struct Variable {
  std::string address;
  Type type;
};

class Writer {
 public:
  explicit Writer(const Target& target) : target_(target) {}

  const Target& target() const { return target_; }

  template <class... Args>
  void line(fmt::format_string<const Args&...> format, const Args&... args) {
    body_.append("  ").append(fmt::vformat(format, fmt::make_format_args(args...))).append("\n");
  }

  /// Writes `%name = ...` and returns the name.
  template <class... Args>
  std::string define(fmt::format_string<const Args&...> format, const Args&... args) {
    return define_text(fmt::vformat(format, fmt::make_format_args(args...)));
  }

  template <class... Args>
  Value value(Type type, fmt::format_string<const Args&...> format, const Args&... args) {
    return {define<Args...>(format, args...), type};
  }

  static Value index(std::int64_t number) { return {std::to_string(number), {}}; }
  Value constant(Type type, std::uint64_t bits);
  /// The lane numbers, as integers of this type.
  static Value lane_numbers(Type type);

  /// An LLVM binary operator whose result has its operands' type. Scalars are splat as needed.
  Value binary(std::string_view opcode, const Value& a, const Value& b);
  /// For example "icmp slt".
  Value compare(std::string_view opcode, const Value& a, const Value& b);
  Value select(const Value& condition, const Value& a, const Value& b);
  Value convert(std::string_view opcode, const Value& a, DType to);
  /// Declares the function too.
  Value call(std::string_view function, Type result, const std::vector<Value>& arguments);
  void declare(const std::string& declaration);

  Value splat(const Value& a, int lanes);
  Value extract(const Value& a, const Value& lane);
  Value insert(const Value& vector, const Value& element, int lane);
  /// Lane `i` of the result is lane `pick(i)` of `a` followed by `b`; a negative pick is undefined.
  Value shuffle(const Value& a, const Value& b, int lanes, FunctionRef<int(int)> pick);
  /// The lanes of all the parts, which have one type, in order.
  Value join(std::vector<Value> parts);

  /// The first of `count` in a row.
  Variable variable(Type type, int count = 1);
  Variable variable(const Value& initial);
  Value load(const Variable& variable);
  void store(const Variable& variable, const Value& a);

  void start_block(const std::string& label);
  void when(const Value& condition, FunctionRef<void()> body);
  void either(const Value& condition, FunctionRef<void()> then, FunctionRef<void()> otherwise);
  void loop_while(FunctionRef<Value()> condition, FunctionRef<void()> body);
  /// Leaves the function if another thread has set the byte at this address.
  void return_if_set(const std::string& flag);

  /// Wraps what has been written since the last call in a function with these parameters.
  void finish_function(std::string_view name, std::string_view parameters);
  std::string module() const;

 private:
  std::string define_text(const std::string& instruction);

  const Target& target_;
  std::string functions_;
  std::string slots_;
  std::string body_;
  std::vector<std::string> declarations_;
  int names_ = 0;
};

}  // namespace lazyfire::detail::cpu_backend
