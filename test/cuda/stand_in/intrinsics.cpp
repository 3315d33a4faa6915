#include "intrinsics.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <vector>

#include "core/dispatch.h"
#include "threads.h"

namespace stand_in {

// The numbers are those of WarpOperation. Threads take turns, so plain updates are atomic.
const std::string_view c_prelude = R"(
#define __global__
#define __device__ static
#define __shared__ static
#define __align__(n)
#define __launch_bounds__(n)
#define bool _Bool
#define true 1
#define false 0
extern const struct { unsigned x, y, z; } threadIdx, blockIdx, blockDim, gridDim;
void* global_memory(const void*, unsigned long long);
void* atomic_memory(void*, unsigned long long);
void __syncthreads(void);
void exchange_in_warp(int, unsigned, const void*, int, int, int);
void give_way(void);
float add_without_subnormals(float, float);
#define EXCHANGE(operation, mask, x, argument, width) ({ \
  __typeof__(x) moved_ = (x); \
  exchange_in_warp(operation, mask, &moved_, sizeof moved_, argument, width); \
  moved_; })
#define __syncwarp(mask) exchange_in_warp(0, mask, 0, 0, 0, 32)
#define __ballot_sync(mask, x) EXCHANGE(1, mask, (unsigned)(x), 0, 32)
#define __shfl_sync(mask, x, lane, width) EXCHANGE(2, mask, x, lane, width)
#define __shfl_up_sync(mask, x, distance, width) EXCHANGE(3, mask, x, distance, width)
#define __shfl_down_sync(mask, x, distance, width) EXCHANGE(4, mask, x, distance, width)
#define __shfl_xor_sync(mask, x, bits, width) EXCHANGE(5, mask, x, bits, width)
#define __match_any_sync(mask, x) ((unsigned)EXCHANGE(6, mask, x, 0, 32))
#define __nanosleep(time) ((void)(time))
#define UPDATE(address, x, result) ({ \
  __typeof__(address) cell_ = atomic_memory(address, sizeof *(address)); \
  __typeof__(*cell_) old_ = *cell_, x_ = (x); \
  *cell_ = (result); \
  old_; })
#define atomicAdd(address, x) \
  UPDATE(address, x, _Generic(old_, float: add_without_subnormals(old_, x_), default: old_ + x_))
#define atomicMin(address, x) UPDATE(address, x, x_ < old_ ? x_ : old_)
#define atomicMax(address, x) UPDATE(address, x, x_ > old_ ? x_ : old_)
#define atomicAnd(address, x) UPDATE(address, x, old_ & x_)
#define atomicOr(address, x) UPDATE(address, x, old_ | x_)
#define atomicXor(address, x) UPDATE(address, x, old_ ^ x_)
#define atomicCAS(address, expected, x) (give_way(), UPDATE(address, x, old_ == (expected) ? x_ : old_))
)";

namespace {

using lazyfire::detail::Half;
using Signed = long long;
using Unsigned = unsigned long long;

float add_without_subnormals(float a, float b) {
  const auto flushed = [](float x) {
    return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
  };
  return flushed(flushed(a) + flushed(b));
}

template <class Integer, class Float>
Integer saturated(Float x) {
  using Limits = std::numeric_limits<Integer>;
  if (x != x) return 0;
  if (x <= static_cast<Float>(Limits::min())) return Limits::min();
  return x >= static_cast<Float>(Limits::max()) ? Limits::max() : static_cast<Integer>(x);
}

template <class To, class From>
To converted(From x) {
  return static_cast<To>(x);
}

template <class To, class From>
To same_bits(From x) {
  return std::bit_cast<To>(x);
}

// As on hardware, the conversions give one NaN, which is positive.
template <class Float>
unsigned short to_half(Float x) {
  return x != x ? 0x7fff : Half::round(x).bits;
}

float from_half(unsigned short bits) {
  const float x = Half{bits}.widen();
  return x != x ? std::bit_cast<float>(0x7fffffff) : x;
}

/// The worst that CUDA's bounds allow for a `floor` that follows.
template <class Float>
Float short_of_whole(Float x) {
  const bool is_whole = std::isfinite(x) && std::abs(x) > 1 && x == std::rint(x);
  return is_whole && std::abs(x) < 1 / std::numeric_limits<Float>::epsilon()
             ? std::nextafter(x, Float{0})
             : x;
}

template <class Float>
Float angle(Float y, Float x) {
  return static_cast<Float>(::atan2l(y, x));
}

template <class Float>
Float rough_power(Float x, Float y) {
  const auto result = static_cast<Float>(::powl(x, y));
  return y == std::rint(y) && x == std::rint(x) ? short_of_whole(result) : result;
}

template <class Float>
Float rough_hypotenuse(Float x, Float y) {
  const auto result = static_cast<Float>(::hypotl(x, y));
  if (result == std::numeric_limits<Float>::max()) return 2 * result;
  return y == std::rint(y) && x == std::rint(x) ? short_of_whole(result) : result;
}

template <class Function>
Intrinsic intrinsic(const char* name, const char* declaration, Function* function) {
  return {name, declaration, reinterpret_cast<void*>(function)};
}

// Maths functions are computed in the next wider type, so they are closer than CUDA promises.
#define STAND_IN_SPOILT(name, SPOIL)                                        \
  intrinsic(                                                                \
      #name "f", "float {}(float);",                                        \
      +[](float x) { return SPOIL(static_cast<float>(::name(x * 1.0))); }), \
      intrinsic(                                                            \
          #name, "double {}(double);",                                      \
          +[](double x) { return SPOIL(static_cast<double>(::name##l(x))); })
#define STAND_IN_UNARY(name) STAND_IN_SPOILT(name, std::identity())
#define STAND_IN_BINARY(name, function)                              \
  intrinsic(#name "f", "float {}(float, float);", &function<float>), \
      intrinsic(#name, "double {}(double, double);", &function<double>)

// These are exact, or correctly rounded, in both CUDA and the C library.
#define STAND_IN_EXACT(name, FLOATS, DOUBLES)                             \
  intrinsic<float FLOATS>(#name "f", "float {}" #FLOATS ";", &::name##f), \
      intrinsic<double DOUBLES>(#name, "double {}" #DOUBLES ";", &::name)

}  // namespace

std::span<const Intrinsic> intrinsics() {
  static const auto* const table = new std::vector<Intrinsic>{
      intrinsic("threadIdx", nullptr, &coordinates.thread),
      intrinsic("blockIdx", nullptr, &coordinates.block),
      intrinsic("blockDim", nullptr, &coordinates.block_size),
      intrinsic("gridDim", nullptr, &coordinates.grid_size),
      intrinsic("global_memory", nullptr, &global_memory),
      intrinsic("atomic_memory", nullptr, &atomic_memory),
      intrinsic("__syncthreads", nullptr, &sync_block),
      intrinsic("exchange_in_warp", nullptr, &exchange_in_warp),
      intrinsic("give_way", nullptr, &give_way),
      intrinsic("add_without_subnormals", nullptr, &add_without_subnormals),

      // The C compiler calls these by itself.
      intrinsic("memmove", nullptr, &::memmove),
      intrinsic("memset", nullptr, &::memset),
      intrinsic("__floatundisf", nullptr, &converted<float, Unsigned>),
      intrinsic("__floatundidf", nullptr, &converted<double, Unsigned>),

      intrinsic(
          "__popc", "int {}(unsigned);", +[](unsigned x) { return std::popcount(x); }),
      intrinsic("__ffs", "int {}(int);", &::ffs),
      intrinsic("__float_as_uint", "unsigned {}(float);", &same_bits<unsigned, float>),
      intrinsic("__uint_as_float", "float {}(unsigned);", &same_bits<float, unsigned>),
      intrinsic("__double_as_longlong", "long long {}(double);", &same_bits<Signed, double>),
      intrinsic("__longlong_as_double", "double {}(long long);", &same_bits<double, Signed>),
      intrinsic("__float2int_rz", "int {}(float);", &saturated<int, float>),
      intrinsic("__float2ll_rz", "long long {}(float);", &saturated<Signed, float>),
      intrinsic("__float2ull_rz", "unsigned long long {}(float);", &saturated<Unsigned, float>),
      intrinsic("__double2int_rz", "int {}(double);", &saturated<int, double>),
      intrinsic("__double2ll_rz", "long long {}(double);", &saturated<Signed, double>),
      intrinsic("__double2ull_rz", "unsigned long long {}(double);", &saturated<Unsigned, double>),
      intrinsic("cvt_rn_f16_f32", "unsigned short {}(float);", &to_half<float>),
      intrinsic("cvt_rn_f16_f64", "unsigned short {}(double);", &to_half<double>),
      intrinsic("cvt_f32_f16", "float {}(unsigned short);", &from_half),

      STAND_IN_EXACT(sqrt, (float), (double)),
      STAND_IN_EXACT(fabs, (float), (double)),
      STAND_IN_EXACT(floor, (float), (double)),
      STAND_IN_EXACT(ceil, (float), (double)),
      STAND_IN_EXACT(trunc, (float), (double)),
      STAND_IN_EXACT(rint, (float), (double)),
      STAND_IN_EXACT(copysign, (float, float), (double, double)),
      STAND_IN_EXACT(fmod, (float, float), (double, double)),
      STAND_IN_EXACT(fma, (float, float, float), (double, double, double)),
      STAND_IN_UNARY(exp),
      STAND_IN_UNARY(exp2),
      STAND_IN_UNARY(expm1),
      STAND_IN_UNARY(log),
      STAND_IN_SPOILT(log2, short_of_whole),
      STAND_IN_SPOILT(log10, short_of_whole),
      STAND_IN_UNARY(log1p),
      STAND_IN_UNARY(sin),
      STAND_IN_UNARY(cos),
      STAND_IN_UNARY(tan),
      STAND_IN_UNARY(asin),
      STAND_IN_UNARY(acos),
      STAND_IN_UNARY(atan),
      STAND_IN_UNARY(sinh),
      STAND_IN_UNARY(cosh),
      STAND_IN_UNARY(tanh),
      STAND_IN_UNARY(asinh),
      STAND_IN_UNARY(acosh),
      STAND_IN_UNARY(atanh),
      STAND_IN_SPOILT(cbrt, short_of_whole),
      STAND_IN_BINARY(atan2, angle),
      STAND_IN_BINARY(pow, rough_power),
      STAND_IN_BINARY(hypot, rough_hypotenuse),
  };
  return *table;
}

}  // namespace stand_in
