#include "jit/ir/interpret.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/lock.h"
#include "jit/ir/expand/formulas.h"

namespace lazyfire::detail::ir {
namespace {

using Answer = std::optional<Scalar>;

template <class T>
Answer compared(Op op, T a, T b) {
  switch (op) {
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    default: return std::nullopt;
  }
}

template <class T>
Answer on_floats(Op op, T a, T b, T c) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::Fma: return std::fma(a, b, c);
    case Op::Negative: return -a;
    case Op::Abs: return std::fabs(a);
    case Op::Minimum: return std::isnan(a) || a < b ? a : b;
    case Op::Maximum: return std::isnan(a) || a > b ? a : b;
    case Op::Sqrt: return std::sqrt(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Rint: return std::nearbyint(a);
    case Op::CopySign: return std::copysign(a, b);
    case Op::Fmod: return std::fmod(a, b);
    default: return compared(op, a, b);
  }
}

// Works in 64 bits, which wrap as every narrower type does.
template <class T>
Answer on_integers(Op op, T a, T b, int bits) {
  auto x = static_cast<std::uint64_t>(a);
  auto y = static_cast<std::uint64_t>(b);
  switch (op) {
    case Op::Add: return x + y;
    case Op::Subtract: return x - y;
    case Op::Multiply: return x * y;
    case Op::Negative: return 0 - x;
    case Op::Abs: return std::cmp_less(a, 0) ? 0 - x : x;
    case Op::Minimum: return std::min(a, b);
    case Op::Maximum: return std::max(a, b);
    case Op::RawDivide: return a / b;
    case Op::RawRemainder: return a % b;
    case Op::RawShiftLeft: return x << (y % bits);
    case Op::RawShiftRight: return a >> (y % bits);
    case Op::And: return x & y;
    case Op::Or: return x | y;
    case Op::Xor: return x ^ y;
    case Op::Pow: {
      std::uint64_t power = 1;
      for (; y != 0; y >>= 1U, x *= x) power *= (y & 1U) != 0 ? x : 1;
      return power;
    }
    default: return compared(op, a, b);
  }
}

Answer primitive_on(const Instruction& step, const Scalar& a, const Scalar& b, const Scalar& c) {
  if (step.op == Op::Cast) return a;
  if (step.op == Op::Bitcast) return Scalar::load(step.dtype, words_of(a));
  if (step.op == Op::Where) return a.as<bool>() ? b : c;
  switch (a.dtype()) {
    case float32: return on_floats(step.op, a.as<float>(), b.as<float>(), c.as<float>());
    case float64: return on_floats(step.op, a.as<double>(), b.as<double>(), c.as<double>());
    case uint64: return on_integers(step.op, a.as<std::uint64_t>(), b.as<std::uint64_t>(), 64);
    default:
      return on_integers(step.op, a.as<std::int64_t>(), b.as<std::int64_t>(),
                         8 * itemsize(a.dtype()));
  }
}

// A formula with a cell for each of its values.
class Machine {
 public:
  explicit Machine(Formula formula) : formula_(std::move(formula)) {
    for (const Instruction& step : formula_.code) {
      cells_.push_back(Scalar::load(step.dtype, &step.immediate));
    }
  }

  std::optional<Scalar> run(DType result, const Scalar& a, const Scalar& b) {
    if (!can_run_) return std::nullopt;
    const int parts = is_complex(a.dtype()) ? 2 : 1;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const Instruction& step = formula_.code[i];
      if (step.op == Op::Argument) {
        const Scalar& whole = step.immediate < parts ? a : b;
        cells_[i] = step.immediate % parts == 0 ? whole.cast(step.dtype) : imaginary_part(whole);
      } else if (step.op != Op::Constant) {
        const auto operand = [&](int k) -> const Scalar& {
          return cells_[step.operands[step.operands[k] == none ? 0 : k]];
        };
        const Answer value = primitive_on(step, operand(0), operand(1), operand(2));
        can_run_ = value.has_value();
        if (!value) return std::nullopt;
        cells_[i] = value->cast(step.dtype);
      }
    }
    const Scalar& re = cells_[formula_.results[0]];
    if (!is_complex(result)) return re;
    return Scalar(std::complex(re.as<double>(), cells_[formula_.results[1]].as<double>()))
        .cast(result);
  }

 private:
  static Scalar imaginary_part(const Scalar& z) {
    return Scalar(z.as<std::complex<double>>().imag()).cast(real_type(z.dtype()));
  }

  Formula formula_;
  std::vector<Scalar> cells_;
  bool can_run_ = true;
};

}  // namespace

std::optional<Scalar> interpret(Op op, DType result, const Scalar& a, const Scalar& b) {
  static auto* const machines = new std::unordered_map<std::uint32_t, Machine>;
  const std::array types{a.dtype(), b.dtype()};
  std::uint32_t key = static_cast<std::uint8_t>(op);
  for (const DType dtype : {result, types[0], types[1]})
    key = key << 8U | static_cast<std::uint8_t>(dtype);
  const GraphLock lock;
  auto found = machines->find(key);
  if (found == machines->end()) {
    const auto operands = std::span(types).first(info(op).arity);
    found = machines->emplace(key, Machine(elementwise_formula(op, result, operands))).first;
  }
  return found->second.run(result, a, b);
}

}  // namespace lazyfire::detail::ir
