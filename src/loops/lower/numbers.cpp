// Arithmetic on Python's numbers and NumPy's scalars, bit for bit.
#include <algorithm>
#include <cmath>

#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {
namespace {

constexpr const char* too_wide = "an integer needs over 64 bits";
constexpr const char* divides_by_zero = "it divides by zero";

bool compares(const UfuncRow& row) {
  return row.operands == UfuncRow::Operands::Compared;
}

Word run_row(const UfuncRow& row, std::vector<Word> operands) {
  if (row.swapped) std::swap(operands[0], operands[1]);
  return operands[0].code->compute(row.op, result_of(row.result, operands[0].dtype), operands);
}

Word part_of(Op op, const Word& z) {
  return z.code->compute(op, real_type(z.dtype), {z});
}

// Unlike the ufunc's, the product of two scalars fuses nothing.
Word unfused_product(const Word& a, const Word& b) {
  const auto parts = [](const Word& z) {
    return std::pair(part_of(Op::Real, z), part_of(Op::Imag, z));
  };
  const auto [p, q] = parts(a);
  const auto [r, s] = parts(b);
  return a.code->compute(Op::Complex, a.dtype, {p * r - q * s, p * s + q * r});
}

// Python's form of Smith's method. A zero divisor gives NaN.
Word pythons_quotient(const Word& a, const Word& b) {
  const Word p = part_of(Op::Real, a);
  const Word q = part_of(Op::Imag, a);
  const Word r = part_of(Op::Real, b);
  const Word s = part_of(Op::Imag, b);
  const Word is_wide = apply(Op::Abs, s) <= apply(Op::Abs, r);
  const Word larger = select(is_wide, r, s);
  const Word smaller = select(is_wide, s, r);
  const Word ratio = apply(Op::Divide, smaller, larger);
  const auto scaled = [&](const Word& if_wide, const Word& otherwise) {
    return apply(Op::Divide, select(is_wide, if_wide, otherwise), larger + smaller * ratio);
  };
  return a.code->compute(
      Op::Complex, a.dtype,
      {scaled(p + q * ratio, p * ratio + q), scaled(q - p * ratio, q * ratio - p)});
}

bool is_literally(const Word& word, double number) {
  return word.known && word.known->as<std::complex<double>>() == number;
}

template <class Real>
std::uint64_t address_of(Real (*function)(Real, Real)) {
  return reinterpret_cast<std::uintptr_t>(function);
}

}  // namespace

DType Lowering::common_type(const UfuncRow& row, const Items& operands) {
  const auto example = [](const Item& item) {
    const DType dtype = item.type.dtype;
    if (!item.is(Kind::Python)) return Array(Scalar(1).cast(dtype));
    if (is_inexact(dtype)) return is_complex(dtype) ? Array(std::complex<double>(1)) : Array(1.0);
    return dtype == bool_ ? Array(true) : Array(1);
  };
  try {
    return choose_type(row, example(operands.front()), example(operands.back()));
  } catch (const TypeError& error) {
    decline("{}", error.what());
  }
}

Word Lowering::finite(const Word& result) {
  check(is_finite(result), "a result is not finite");
  return result;
}

Word Lowering::fitted(const Word& number, DType dtype) {
  const DType from = number.dtype;
  const int bits = 8 * itemsize(dtype) - (is_signed_integer(dtype) ? 1 : 0);
  const std::string reason = fmt::format("a number does not fit {}", dtype);
  if (is_inexact(from)) {
    const Word real = cast(number, float64);
    const double limit = std::ldexp(1, bits);
    check((real < limit) & ((is_signed_integer(dtype) ? -limit : 0) <= real), reason);
  } else if (from != bool_) {
    const int own_bits = 8 * itemsize(from) - (is_signed_integer(from) ? 1 : 0);
    if (bits < own_bits) check(number <= (std::uint64_t{1} << bits) - 1, reason);
    if (is_signed_integer(from) && is_unsigned_integer(dtype)) check(0 <= number, reason);
    if (is_signed_integer(from) && is_signed_integer(dtype) && bits < own_bits) {
      check(-(std::int64_t{1} << bits) <= number, reason);
    }
  }
  return cast(number, dtype);
}

Word Lowering::exact_float(const Word& integer) {
  constexpr std::int64_t limit = std::int64_t{1} << 53;
  if (!is_integer(integer.dtype)) return cast(integer, float64);
  const Word wide = fitted(integer, int64);
  check((-limit <= wide) & (wide <= limit), "an integer is too large for a float");
  return cast(wide, float64);
}

Word Lowering::as_integer(const Item& number) {
  if (!number.type.is_number() || !is_integer(number.type.dtype)) {
    decline("it uses {} as an integer", describe(number));
  }
  return fitted(number.word(), int64);
}

Word Lowering::as_operand(const Item& number, DType dtype) {
  const Word& word = number.word();
  if (!number.is(Kind::Python) || word.dtype != int64 || dtype == bool_) return cast(word, dtype);
  if (is_integer(dtype)) return fitted(word, dtype);
  return cast(real_type(dtype) == float64 ? word : exact_float(word), dtype);
}

Word Lowering::as_element(const Item& number, DType dtype) {
  const DType from = number.type.dtype;
  if (!number.type.is_number() || (is_complex(from) && !is_complex(dtype))) {
    decline("it converts {} to {}", describe(number), dtype);
  }
  if (is_integer(dtype)) return fitted(number.word(), dtype);
  const bool rounds_twice =
      is_integer(from) && itemsize(from) == 8 && is_inexact(dtype) && real_type(dtype) != float64;
  return cast(rounds_twice ? exact_float(number.word()) : number.word(), dtype);
}

// The address is read from the frame, so that the code can be kept on disk, and so that LLVM does
// not replace the function.
Word Lowering::native(std::uint64_t function, DType result, const std::vector<Word>& arguments) {
  const int slot = new_slots(1);
  out_.constants[slot] = function;
  return code_.define({.kind = Step::Native, .dtype = result, .number = slot}, arguments);
}

Item Lowering::foreign(int callee, const Items& arguments, const Type& type) {
  if (arguments.size() > Translation::Foreign::most_arguments)
    decline("it passes many numbers to {}", scene_.describe(callee));
  Translation::Foreign work{callee, {}, type, new_slots(2)};
  guard(callee);
  const std::size_t known = lore_.size();
  for (const Item& argument : arguments) {
    work.arguments.push_back(new_variable(true));
    set(work.arguments.back(), argument);
    forget(work.arguments.back());
  }
  for (Lore& lore : std::span(lore_).subspan(known)) lore.is_published = false;  // in later passes
  const int result = work.result;
  out_.needs_interpreter = true;
  serve(std::move(work), "a function raises, or gives another type");
  return type.is_number() ? Item{type, {code_.fetch(result, type.dtype)}} : Item{type};
}

Item Lowering::interpreted(const UfuncRow& row, const Items& operands, const Type& type) {
  return foreign(scene_.find({Path::Step::Helper, ir::none, std::string(row.name)}), operands,
                 type);
}

// The C library's `pow` is within 0.54 ULP. So where a square or a root is within 0.45 ULP of the
// truth, as nine in ten are, that is its result.
Word Lowering::float_power(const Word& base, const Word& exponent) {
  if (base.dtype == float64 && base.known && exponent.known) {
    return code_.constant(::pow(base.known->as<double>(), exponent.known->as<double>()));
  }
  const auto in_full = [&] {
    const auto function = base.dtype == float64 ? address_of<double>(&::pow) : address_of(&::powf);
    return numpy_number(native(function, base.dtype, {base, exponent}));
  };
  const bool squares = is_literally(exponent, 2);
  if (base.dtype != float64 || !(squares || is_literally(exponent, 0.5))) return in_full().word();
  const auto fused = [&](const Word& a, const Word& b, const Word& c) {
    return code_.compute(Op::Fma, float64, {a, b, c});
  };
  const Word rounded = squares ? base * base : apply(Op::Sqrt, base);
  const Word negated = apply(Op::Negative, rounded);
  const Word error = squares ? fused(base, base, negated)
                             : apply(Op::Divide, fused(negated, rounded, base), rounded + rounded);
  const Word is_sure = (rounded + error * 1.12 == rounded) & (1e-100 < rounded) & (rounded < 1e100);
  return choose(is_sure, [&] { return numpy_number(rounded); }, in_full).cases[0].word();
}

Value Lowering::number_operator(const UfuncRow& row, const Items& operands) {
  const Item& a = operands.front();
  const Item& b = operands.back();
  // A float64 is one of Python's floats, which Python's complex numbers take as their own.
  const bool is_pythons =
      a.is(Kind::Python) &&
      (b.is(Kind::Python) || (a.type.dtype == complex128 && b.type.dtype == float64));
  if (!is_pythons) return numpy_operator(row, operands);
  return row.nin == 1 ? python_unary(row, a) : python_operator(row, a, b);
}

Value Lowering::python_unary(const UfuncRow& row, const Item& x) {
  const DType dtype = x.type.dtype;
  if (row.op == Op::Not && dtype != int64) decline("it inverts {}", describe(x));
  if (is_complex(dtype) && row.op == Op::Abs) {
    const std::vector parts{part_of(Op::Real, x.word()), part_of(Op::Imag, x.word())};
    return python_number(finite(native(address_of<double>(&::hypot), float64, parts)));
  }
  const Word word = dtype == bool_ ? cast(x.word(), int64) : x.word();
  if (dtype == int64 && (row.op == Op::Negative || row.op == Op::Abs)) {
    check(word != INT64_MIN, too_wide);
  }
  return python_number(apply(row.op, word));
}

Value Lowering::python_operator(const UfuncRow& row, const Item& a, const Item& b) {
  const DType dtype = std::max(a.type.dtype, b.type.dtype);
  const bool is_bitwise = !row.computes_in(float64);
  if (is_inexact(dtype) && is_bitwise) decline("it takes the bits of a float");
  if (dtype == complex128) return complex_operator(row, a, b);
  if (dtype == bool_ && row.op >= Op::And && row.op <= Op::Xor) {
    return python_number(apply(row.op, a.word(), b.word()));
  }
  if (dtype != float64) return integer_operator(row, cast(a.word(), int64), cast(b.word(), int64));
  if (compares(row)) {
    return python_number(run_row(row, {exact_float(a.word()), exact_float(b.word())}));
  }
  const Word x = cast(a.word(), float64);
  const Word y = cast(b.word(), float64);
  if (row.op == Op::Pow) return python_number(finite(float_power(x, y)));
  if (row.op == Op::Divide || row.op == Op::FloorDivide || row.op == Op::Remainder) {
    check(y != 0, divides_by_zero);
  }
  return python_number(run_row(row, {x, y}));
}

Value Lowering::integer_operator(const UfuncRow& row, const Word& a, const Word& b) {
  switch (row.op) {
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply: check(~overflows(row.op, a, b), too_wide); break;
    case Op::Divide:
      check(b != 0, divides_by_zero);
      return python_number(apply(Op::Divide, exact_float(a), exact_float(b)));
    case Op::FloorDivide: check(a != INT64_MIN, too_wide); [[fallthrough]];
    case Op::Remainder: check(b != 0, divides_by_zero); break;
    case Op::ShiftLeft:
      check((b < 64) & (apply(Op::ShiftRight, apply(Op::ShiftLeft, a, b), b) == a), too_wide);
      [[fallthrough]];
    case Op::ShiftRight: check(0 <= b, "a shift is negative"); break;
    case Op::Pow:
      if (b.known && b.known->as<std::int64_t>() < 0) {
        return python_number(finite(float_power(cast(a, float64), cast(b, float64))));
      }
      return python_number(integer_power(a, b));
    default: break;
  }
  return python_number(run_row(row, {a, b}));
}

Word Lowering::integer_power(const Word& base, const Word& exponent) {
  const std::int64_t most_factors = base.known ? 64 : 8;
  if (exponent.known && exponent.known->as<std::int64_t>() <= most_factors) {
    Word product = code_.constant(std::int64_t{1});
    for (auto left = exponent.known->as<std::int64_t>(); left > 0; --left) {
      check(~overflows(Op::Multiply, product, base), too_wide);
      product = product * base;
    }
    return product;
  }
  check(0 <= exponent, "an integer has a negative exponent");
  const Word estimate = float_power(cast(base, float64), cast(exponent, float64));
  check(apply(Op::Abs, estimate) < 0x1.fp62, too_wide);
  return apply(Op::Pow, base, exponent);
}

Value Lowering::complex_operator(const UfuncRow& row, const Item& a, const Item& b) {
  const auto widened = [&](const Item& x) {
    return cast(compares(row) && x.type.dtype == int64 ? exact_float(x.word()) : x.word(),
                complex128);
  };
  const Word x = widened(a);
  const Word y = widened(b);
  if (row.op == Op::Equal || row.op == Op::NotEqual) return python_number(run_row(row, {x, y}));
  if (compares(row) || !row.computes_in(complex128))
    decline("complex numbers have no {}", row.name);
  if (a.type.dtype == b.type.dtype || scene_.promotes_reals) {
    if (row.op == Op::Add || row.op == Op::Subtract) return python_number(run_row(row, {x, y}));
    if (row.op == Op::Multiply) return python_number(finite(unfused_product(x, y)));
    if (row.op == Op::Divide) return python_number(finite(pythons_quotient(x, y)));
    if (row.op == Op::Pow && is_literally(y, 2)) {
      const Word one = code_.constant(std::complex<double>(1));
      return python_number(finite(unfused_product(one, unfused_product(x, x))));
    }
  }
  return interpreted(row, {a, b}, {Kind::Python, complex128});
}

// A scalar's operator is its ufunc, except where NumPy leaves the scalar's to the C library.
Value Lowering::numpy_operator(const UfuncRow& row, const Items& operands) {
  const DType dtype = common_type(row, operands);
  const Type type{Kind::NumPy, result_of(row.result, dtype)};
  const bool is_own_type = std::ranges::any_of(
      operands, [&](const Item& x) { return x.is(Kind::NumPy) && x.type.dtype == dtype; });
  const bool has_bool = std::ranges::any_of(
      operands, [](const Item& x) { return x.is(Kind::NumPy) && x.type.dtype == bool_; });
  const auto operand = [&](int i) { return as_operand(operands[i], dtype); };
  if (row.op == Op::Pow) {
    if (has_bool) decline("it takes a power of booleans");
    if (is_integer(dtype)) {
      const Word exponent = operand(1);
      check(0 <= exponent, "an integer has a negative exponent");
      return numpy_number(apply(Op::Pow, operand(0), exponent));
    }
    if (!is_own_type || dtype == float16) return interpreted(row, operands, type);
    if (!is_complex(dtype)) return numpy_number(float_power(operand(0), operand(1)));
    if (!is_literally(operands[1].word(), 2)) return interpreted(row, operands, type);
    const Word z = operand(0);
    return numpy_number(select(z == 0, 0, unfused_product(z, z)));
  }
  if (is_complex(dtype)) {
    if (row.op == Op::Abs) {
      const auto function =
          dtype == complex128 ? address_of<double>(&::hypot) : address_of(&::hypotf);
      const Word z = operand(0);
      return numpy_number(
          native(function, type.dtype, {part_of(Op::Real, z), part_of(Op::Imag, z)}));
    }
    const bool has_real =
        !is_complex(operands.front().type.dtype) || !is_complex(operands.back().type.dtype);
    if (row.op == Op::Multiply && (is_own_type || has_real)) {
      return numpy_number(unfused_product(operand(0), operand(1)));
    }
    if (row.op == Op::Multiply || row.op == Op::Less || row.op == Op::LessEqual) {
      return interpreted(row, operands, type);
    }
  }
  return number_ufunc(row, operands);
}

Item Lowering::number_ufunc(const UfuncRow& row, const Items& operands) {
  const auto is_whole = [](const Item& x) { return is_integer(x.type.dtype); };
  const bool compares_integers = compares(row) && std::ranges::all_of(operands, is_whole);
  const DType dtype = common_type(row, operands);
  const bool is_unsigned =
      std::ranges::any_of(operands, [](auto& x) { return x.type.dtype == uint64; });
  std::vector<Word> words;
  for (const Item& x : operands) {
    words.push_back(compares_integers ? fitted(x.word(), is_unsigned ? uint64 : int64)
                                      : as_operand(x, dtype));
  }
  return numpy_number(run_row(row, std::move(words)));
}

}  // namespace lazyfire::detail::loops
