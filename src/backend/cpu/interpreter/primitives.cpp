#include "backend/cpu/interpreter/primitives.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "backend/cpu/target.h"
#include "core/dispatch.h"

namespace lazyfire::detail::cpu_backend::interpreter {
namespace {

// A register holds values of several types in turn.
template <class T>
struct [[gnu::may_alias]] Lane {
  T value;
};

template <class Function, class Out, class A, class B, class C>
[[gnu::always_inline]] inline void compute_groups(Lane<Out>* __restrict out,
                                                  const Lane<A>* __restrict a,
                                                  const Lane<B>* __restrict b,
                                                  const Lane<C>* __restrict c, unsigned varying,
                                                  int groups) {
  for (; groups > 0; --groups) {
    for (int i = 0; i < group; ++i) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number
      out[i].value = static_cast<Out>(Function()(a[i].value, b[i].value, c[i].value));
    }
    out += group;
    a += std::size_t{varying & 1U} * group;
    b += std::size_t{varying >> 1U & 1U} * group;
    c += std::size_t{varying >> 2U & 1U} * group;
  }
}

template <class Function, class Out, class A, class B, class C>
struct Loops {
  [[gnu::always_inline]] static void plain(void* out, const void* a, const void* b, const void* c,
                                           unsigned varying, int groups) {
    compute_groups<Function>(static_cast<Lane<Out>*>(out), static_cast<const Lane<A>*>(a),
                             static_cast<const Lane<B>*>(b), static_cast<const Lane<C>*>(c),
                             varying, groups);
  }
#ifdef __x86_64__
  [[gnu::target("avx2,fma"), gnu::flatten]] static void wide(void* out, const void* a,
                                                             const void* b, const void* c,
                                                             unsigned varying, int groups) {
    plain(out, a, b, c, varying, groups);
  }
#endif
};

template <class Out, class A, class B = A, class C = B, class Function>
Primitive loop(Function /*function*/) {
  using Both = Loops<Function, Out, A, B, C>;
#ifdef __x86_64__
  if (host_target().has_fma) return &Both::wide;
#endif
  return &Both::plain;
}

template <class T>
Primitive comparison(Op op) {
  using Flag = std::uint8_t;
  switch (op) {
    case Op::Equal: return loop<Flag, T>([](T a, T b, T) { return a == b; });
    case Op::NotEqual: return loop<Flag, T>([](T a, T b, T) { return a != b; });
    case Op::Less: return loop<Flag, T>([](T a, T b, T) { return a < b; });
    case Op::LessEqual: return loop<Flag, T>([](T a, T b, T) { return a <= b; });
    default: return nullptr;
  }
}

template <class T>
Primitive on_floats(Op op) {
  switch (op) {
    case Op::Add: return loop<T, T>([](T a, T b, T) { return a + b; });
    case Op::Subtract: return loop<T, T>([](T a, T b, T) { return a - b; });
    case Op::Multiply: return loop<T, T>([](T a, T b, T) { return a * b; });
    case Op::Divide: return loop<T, T>([](T a, T b, T) { return a / b; });
    case Op::Fma: return loop<T, T>([](T a, T b, T c) { return std::fma(a, b, c); });
    case Op::Negative: return loop<T, T>([](T a, T, T) { return -a; });
    case Op::Abs: return loop<T, T>([](T a, T, T) { return std::fabs(a); });
    case Op::Minimum: return loop<T, T>([](T a, T b, T) { return a != a || a < b ? a : b; });
    case Op::Maximum: return loop<T, T>([](T a, T b, T) { return a != a || a > b ? a : b; });
    case Op::Sqrt: return loop<T, T>([](T a, T, T) { return std::sqrt(a); });
    case Op::Floor: return loop<T, T>([](T a, T, T) { return std::floor(a); });
    case Op::Ceil: return loop<T, T>([](T a, T, T) { return std::ceil(a); });
    case Op::Trunc: return loop<T, T>([](T a, T, T) { return std::trunc(a); });
    case Op::Rint: return loop<T, T>([](T a, T, T) { return std::nearbyint(a); });
    case Op::Fmod: return loop<T, T>([](T a, T b, T) { return std::fmod(a, b); });
    case Op::CopySign: return loop<T, T>([](T a, T b, T) { return std::copysign(a, b); });
    default: return comparison<T>(op);
  }
}

// What is the same with and without a sign. `W` is a type in which `T` wraps.
template <class T, class W = std::common_type_t<T, unsigned>>
Primitive on_bits(Op op) {
  switch (op) {
    case Op::Copy:
    case Op::Bitcast: return loop<T, T>([](T a, T, T) { return a; });
    case Op::Where:
      return loop<T, std::uint8_t, T>([](std::uint8_t a, T b, T c) { return a != 0 ? b : c; });
    case Op::Add: return loop<T, T>([](W a, W b, T) { return a + b; });
    case Op::Subtract: return loop<T, T>([](W a, W b, T) { return a - b; });
    case Op::Multiply: return loop<T, T>([](W a, W b, T) { return a * b; });
    case Op::Negative: return loop<T, T>([](W a, T, T) { return 0 - a; });
    case Op::RawShiftLeft: return loop<T, T>([](W a, T b, T) { return a << b % (8 * sizeof b); });
    case Op::And: return loop<T, T>([](T a, T b, T) { return a & b; });
    case Op::Or: return loop<T, T>([](T a, T b, T) { return a | b; });
    case Op::Xor: return loop<T, T>([](T a, T b, T) { return a ^ b; });
    case Op::Pow:
      return loop<T, T>([](W base, W exponent, T) {
        W power = 1;
        for (; exponent != 0; exponent >>= 1U, base *= base)
          power *= (exponent & 1U) != 0 ? base : 1;
        return power;
      });
    default: return nullptr;
  }
}

// Lanes beyond the last element hold leftovers, which must not trap.
template <class T>
T safe_divisor(T a, T b) {
  const bool overflows = std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == T(-1);
  return b == 0 || overflows ? 1 : b;
}

template <class T, class Bits = std::make_unsigned_t<T>>
Primitive on_integers(Op op) {
  switch (op) {
    case Op::Abs:
      return loop<Bits, T>([](T a, T, T) { return a > 0 ? Bits(a) : Bits(Bits{0} - Bits(a)); });
    case Op::Minimum: return loop<T, T>([](T a, T b, T) { return a < b ? a : b; });
    case Op::Maximum: return loop<T, T>([](T a, T b, T) { return a > b ? a : b; });
    case Op::RawDivide: return loop<T, T>([](T a, T b, T) { return a / safe_divisor(a, b); });
    case Op::RawRemainder: return loop<T, T>([](T a, T b, T) { return a % safe_divisor(a, b); });
    case Op::RawShiftRight:
      return loop<T, T>([](T a, T b, T) { return a >> Bits(b) % (8 * sizeof b); });
    case Op::Equal:
    case Op::NotEqual: return comparison<Bits>(op);
    case Op::Less:
    case Op::LessEqual: return comparison<T>(op);
    default: return on_bits<Bits>(op);
  }
}

template <class From, class To>
Primitive conversion() {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return loop<To, From>([](From a, From, From) {
      constexpr auto least = static_cast<From>(std::numeric_limits<To>::min());
      constexpr From beyond = static_cast<From>((std::numeric_limits<To>::max() >> 1) + 1) * 2;
      return a >= least && a < beyond ? a : 0;
    });
  } else {
    return loop<To, From>([](From a, From, From) { return a; });
  }
}

template <class T>
Primitive cast_from(DType to) {
  return dispatch(to, []<class To>(To) -> Primitive {
    if constexpr (std::is_same_v<To, bool>) {
      return loop<std::uint8_t, T>([](T a, T, T) { return a != 0; });
    } else if constexpr (std::is_integral_v<To> && std::is_integral_v<T>) {
      return conversion<T, std::make_unsigned_t<To>>();
    } else if constexpr (std::is_arithmetic_v<To>) {
      return conversion<T, To>();
    } else {
      return loop<std::uint16_t, T>([](T a, T, T) { return Half::round(double(a)).bits; });
    }
  });
}

}  // namespace

Primitive find_primitive(Op op, DType operand, DType result) {
  if (op == Op::Step) {
    using T = std::int64_t;
    return loop<T, T>([](T a, T b, T c) { return a < b ? c : 0; });
  }
  if (op == Op::Copy || op == Op::Bitcast || op == Op::Where) {
    const int size = itemsize(result);
    operand = size == 1 ? uint8 : size == 2 ? uint16 : size == 4 ? uint32 : uint64;
  }
  return dispatch(operand == bool_ ? uint8 : operand, [&]<class T>(T) -> Primitive {
    if constexpr (std::is_same_v<T, Half>) {
      using Bits = std::uint16_t;
      return loop<float, Bits>([](Bits a, Bits, Bits) { return Half{a}.widen(); });
    } else if constexpr (std::is_floating_point_v<T>) {
      return op == Op::Cast ? cast_from<T>(result) : on_floats<T>(op);
    } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      return op == Op::Cast ? cast_from<T>(result) : on_integers<T>(op);
    } else {
      return nullptr;
    }
  });
}

}  // namespace lazyfire::detail::cpu_backend::interpreter
