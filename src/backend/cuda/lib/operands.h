// What CUDA's libraries ask of their operands.
#pragma once

#include <array>
#include <cstdint>

#include "backend/cuda/gpu.h"
#include "lazyfire/dtype.h"

namespace lazyfire::detail::cuda_backend {

enum class DataType : int { Float32 = 0, Float64 = 1, Complex64 = 4, Complex128 = 5 };

// A complex number begins with its real part, so each of these serves two dtypes.
alignas(16) inline constexpr std::array<float, 2> single_one = {1, 0};
alignas(16) inline constexpr std::array<double, 2> double_one = {1, 0};
alignas(16) inline constexpr std::array<double, 2> any_zero = {0, 0};

inline const void* one_of(DType dtype) {
  return real_type(dtype) == float32 ? static_cast<const void*>(single_one.data())
                                     : double_one.data();
}

/// The libraries read a complex number in one access, so one that is aligned only as its parts are
/// (a view of real numbers from an odd offset) has to move. Any other operand stays where it is,
/// unless the library `may_spoil` it.
class AlignedOperand {
 public:
  AlignedOperand(Gpu& gpu, DType dtype, const void* data, std::int64_t span)
      : AlignedOperand(gpu, data, span * itemsize(dtype), itemsize(dtype), false) {}

  AlignedOperand(Gpu& gpu, const void* data, std::int64_t bytes, int alignment, bool may_spoil)
      : gpu_(gpu),
        original_(const_cast<void*>(data)),
        bytes_(reinterpret_cast<std::uintptr_t>(data) % alignment == 0 && !may_spoil ? 0 : bytes),
        moved_(gpu, bytes_) {
    if (bytes_ != 0) driver().copy(moved_.data(), data, bytes_, gpu.stream());
  }

  void* data() const { return bytes_ == 0 ? original_ : moved_.data(); }

  void write_back() const {
    if (bytes_ != 0) driver().copy(original_, moved_.data(), bytes_, gpu_.stream());
  }

 private:
  Gpu& gpu_;
  void* original_;
  std::size_t bytes_;
  Scratch moved_;
};

}  // namespace lazyfire::detail::cuda_backend
