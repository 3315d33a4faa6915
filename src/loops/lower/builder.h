// Writing the loop IR as ordinary expressions.
#pragma once

#include <optional>
#include <vector>

#include "core/support/function_ref.h"
#include "jit/ir/nest.h"

namespace lazyfire::detail::loops {

class Builder;

/// A value in the code being written, or a literal, which takes the type of what it meets.
struct Word {
  Word() = default;
  template <Element T>
  Word(T number) : known(number) {}
  Word(Builder& owner, int value, DType type) : code(&owner), id(value), dtype(type) {}

  Builder* code = nullptr;  // null for a literal
  int id = ir::none;
  DType dtype = int64;
  std::optional<Scalar> known;
};

class Builder {
 public:
  using Kind = ir::Step::Kind;
  using Steps = std::vector<ir::Step>;

  Word constant(const Scalar& number);
  Word compute(Op op, DType result, std::vector<Word> operands);
  Word fetch(int slot, DType dtype = int64);
  void publish(int slot, const Word& word);

  /// Appends a step that defines a value.
  Word define(ir::Step step, const std::vector<Word>& operands = {});
  void add(ir::Step step, const std::vector<Word>& operands = {});
  Word new_value(DType dtype) { return {*this, value_count_++, dtype}; }

  /// The steps that `write` adds, which go nowhere else.
  Steps capture(FunctionRef<void()> write);
  void append(Steps steps);

  int value_count() const { return value_count_; }

 private:
  Steps* current_ = nullptr;
  int value_count_ = 0;
};

/// An operation whose operands have one type, which is the result's unless it compares.
Word apply(Op op, const Word& x);
Word apply(Op op, const Word& a, const Word& b);
Word cast(const Word& x, DType to);
Word select(const Word& condition, const Word& a, const Word& b);
Word overflows(Op op, const Word& a, const Word& b);
Word is_finite(const Word& x);

Word operator+(const Word& a, const Word& b);
Word operator-(const Word& a, const Word& b);
Word operator*(const Word& a, const Word& b);
Word operator&(const Word& a, const Word& b);
Word operator|(const Word& a, const Word& b);
Word operator==(const Word& a, const Word& b);
Word operator!=(const Word& a, const Word& b);
Word operator<(const Word& a, const Word& b);
Word operator<=(const Word& a, const Word& b);
Word operator~(const Word& x);

}  // namespace lazyfire::detail::loops
