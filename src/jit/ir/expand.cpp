#include "jit/ir/expand.h"

#include "core/fail.h"
#include "jit/ir/expand/rules.h"

namespace lazyfire::detail::ir {
namespace expansion {
namespace {

Parts cast_parts(const Parts& x, DType to) {
  if (to == bool_ && x.is_complex()) return {(x.re != 0) | (x.im != 0)};
  const Value re = convert(x.re, real_type(to));
  if (!is_complex(to)) return {re};
  return {re, x.is_complex() ? convert(x.im, re.dtype) : re.like(0)};
}

class Expander {
 public:
  explicit Expander(Stage& stage) : stage_(stage), by_parts_(stage.accesses.size(), none) {}

  void run() {
    values_.reserve(stage_.code.size());
    for (const Instruction& instruction : stage_.code) values_.push_back(rewrite(instruction));
    stage_.code = code_.take();
  }

 private:
  Parts operand(const Instruction& instruction, int position) const {
    const int id = instruction.operands[position];
    return id == none ? Parts() : values_[id];
  }

  Parts rewrite(const Instruction& old) {
    if (is_elementwise(old.op)) {
      return expand_elementwise(old.op, old.dtype, operand(old, 0), operand(old, 1),
                                operand(old, 2));
    }
    if (!is_complex(old.dtype)) return {structural(old, 0)};
    return {structural(old, 0), structural(old, 1)};
  }

  // The instruction itself, or for a complex one, that of its real (0) or imaginary (1) part.
  Value structural(const Instruction& old, int part) {
    Instruction next = old;
    next.dtype = real_type(old.dtype);
    for (int position = 0; position < 3; ++position) {
      const Parts value = operand(old, position);
      next.operands[position] = part == 1 && value.is_complex() ? value.im.id : value.re.id;
    }
    if (old.op == Op::Argument) next.immediate += part;
    if (old.op == Op::Constant && part == 1) next.immediate = 0;
    if (old.op == Op::Argument || old.op == Op::Constant) return code_.compute(next);
    if (is_complex(old.dtype) && (old.op == Op::Load || old.op == Op::Store)) {
      next.access = access_by_parts(old.access);
      next.immediate = 2 * old.immediate + part;
      const int position = old.op == Op::Load ? 0 : 1;
      const Value offset = operand(old, position).re;
      if (offset.id != none) next.operands[position] = (offset + offset).id;
    }
    return code_.append(next);
  }

  // An access to complex elements, counted in their parts instead.
  int access_by_parts(int access) {
    if (by_parts_[access] == none) {
      Access doubled = stage_.accesses[access];
      for (Term& term : doubled.terms) term.factor *= 2;
      by_parts_[access] = static_cast<int>(stage_.accesses.size());
      stage_.accesses.push_back(std::move(doubled));
    }
    return by_parts_[access];
  }

  Stage& stage_;
  Code code_;
  std::vector<Parts> values_;  // by position in the old code
  std::vector<int> by_parts_;
};

}  // namespace

Parts expand_elementwise(Op op, DType result, const Parts& a, const Parts& b, const Parts& c) {
  switch (op) {
    case Op::Copy: return a;
    case Op::Cast: return cast_parts(a, result);
    case Op::Bitcast: return {bitcast(a.re, result)};
    case Op::Real: return {a.re};
    case Op::Imag: return {a.is_complex() ? a.im : a.re.like(0)};
    case Op::Complex: return {a.re, b.re};
    case Op::Step:
      return {
          a.re.code->compute({.op = op, .dtype = int64, .operands = {a.re.id, b.re.id, c.re.id}})};
    case Op::Where:
      return {where(a.re, b.re, c.re), b.is_complex() ? where(a.re, b.im, c.im) : Value()};
    default: break;
  }
  if (a.is_complex()) return complex_rule(op, a, b);
  if (a.re.dtype == bool_) return {bool_rule(op, a.re, b.re)};
  if (is_integer(a.re.dtype)) return {integer_rule(op, a.re, b.re, c.re)};
  if (a.re.dtype == float16) return {half_rule(op, a.re, b.re, c.re)};
  return {float_rule(op, a.re, b.re, c.re)};
}

void no_rule(Op op, DType dtype) {
  fail<TypeError>("{} is not defined for {}", info(op).name, dtype);
}

Value primitive(Op op, const Value& a, const Value& b) {
  switch (op) {
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    default: break;
  }
  if (!is_primitive(op)) no_rule(op, a.dtype);
  return info(op).arity == 1 ? apply(op, a) : apply(op, a, b);
}

}  // namespace expansion

Formula elementwise_formula(Op op, DType result, std::span<const DType> operands) {
  expansion::Code code;
  std::array<expansion::Parts, 3> x;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    x.at(i).re = code.argument(real_type(operands[i]));
    if (is_complex(operands[i])) x.at(i).im = code.argument(real_type(operands[i]));
  }
  const expansion::Parts y = expansion::expand_elementwise(op, result, x[0], x[1], x[2]);
  return y.is_complex() ? code.formula({y.re, y.im}) : code.formula({y.re});
}

void expand(Stage& stage) {
  expansion::Expander(stage).run();
}

}  // namespace lazyfire::detail::ir
