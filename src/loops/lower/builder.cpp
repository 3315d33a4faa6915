#include "loops/lower/builder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "jit/ir/interpret.h"

namespace lazyfire::detail::loops {
namespace {

Word beside(const Word& word, const Word& other) {
  return word.code != nullptr ? word : other.code->constant(word.known.value().cast(other.dtype));
}

bool is_the_integer(const Word& word, std::int64_t number) {
  return word.dtype == int64 && word.known && word.known->as<std::int64_t>() == number;
}

}  // namespace

Word Builder::constant(const Scalar& number) {
  Word word = define({.kind = Kind::Constant, .dtype = number.dtype(), .constant = number});
  word.known = number;
  return word;
}

Word Builder::compute(Op op, DType result, std::vector<Word> operands) {
  const Word& a = operands.front();
  const Word& b = operands.back();
  if (operands.size() < 3 && a.known && b.known) {
    if (const auto folded = ir::interpret(op, result, *a.known, *b.known)) return constant(*folded);
  }
  const std::int64_t neutral = op == Op::Multiply ? 1 : 0;
  if (op == Op::Add || op == Op::Multiply) {
    if (is_the_integer(a, neutral)) return b;
    if (is_the_integer(b, neutral)) return a;
  }
  return define({.kind = Kind::Compute, .dtype = result, .op = op}, operands);
}

Word Builder::fetch(int slot, DType dtype) {
  return define({.kind = Kind::Fetch, .dtype = dtype, .number = slot});
}

void Builder::publish(int slot, const Word& word) {
  add({.kind = Kind::Publish, .dtype = word.dtype, .number = slot}, {word});
}

Word Builder::define(ir::Step step, const std::vector<Word>& operands) {
  Word word = new_value(step.dtype);
  step.value = word.id;
  add(std::move(step), operands);
  return word;
}

void Builder::add(ir::Step step, const std::vector<Word>& operands) {
  for (const Word& operand : operands) step.operands.push_back(operand.id);
  current_->push_back(std::move(step));
}

Builder::Steps Builder::capture(FunctionRef<void()> write) {
  Steps steps;
  const struct Restore {
    Steps*& current;
    Steps* outer;
    ~Restore() { current = outer; }
  } restore{current_, std::exchange(current_, &steps)};
  write();
  return steps;
}

void Builder::append(Steps steps) {
  std::ranges::move(steps, std::back_inserter(*current_));
}

Word apply(Op op, const Word& x) {
  return x.code->compute(op, x.dtype, {x});
}

Word apply(Op op, const Word& a, const Word& b) {
  const Word left = beside(a, b);
  const bool compares = op >= Op::Equal && op <= Op::LessEqual;
  return left.code->compute(op, compares ? bool_ : left.dtype, {left, beside(b, a)});
}

Word cast(const Word& x, DType to) {
  return x.dtype == to ? x : x.code->compute(Op::Cast, to, {x});
}

Word select(const Word& condition, const Word& a, const Word& b) {
  const Word first = beside(a, b);
  const Word second = beside(b, a);
  if (condition.known) return condition.known->as<bool>() ? first : second;
  return first.code->compute(Op::Where, first.dtype, {condition, first, second});
}

Word overflows(Op op, const Word& a, const Word& b) {
  const Word left = beside(a, b);
  return left.code->define({.kind = Builder::Kind::Overflows, .dtype = bool_, .op = op},
                           {left, beside(b, a)});
}

Word is_finite(const Word& x) {
  return x.code->compute(Op::IsFinite, bool_, {x});
}

#define LAZYFIRE_WORD_OPERATOR(symbol, op)             \
  Word operator symbol(const Word& a, const Word& b) { \
    return apply(Op::op, a, b);                        \
  }
LAZYFIRE_WORD_OPERATOR(+, Add)
LAZYFIRE_WORD_OPERATOR(-, Subtract)
LAZYFIRE_WORD_OPERATOR(*, Multiply)
LAZYFIRE_WORD_OPERATOR(&, And)
LAZYFIRE_WORD_OPERATOR(|, Or)
LAZYFIRE_WORD_OPERATOR(==, Equal)
LAZYFIRE_WORD_OPERATOR(!=, NotEqual)
LAZYFIRE_WORD_OPERATOR(<, Less)
LAZYFIRE_WORD_OPERATOR(<=, LessEqual)
#undef LAZYFIRE_WORD_OPERATOR

Word operator~(const Word& x) {
  return apply(Op::Not, x);
}

}  // namespace lazyfire::detail::loops
