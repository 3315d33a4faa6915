// One typed number on the host.
#pragma once

#include <cstdint>
#include <cstring>

#include "lazyfire/dtype.h"

namespace lazyfire {

class Scalar;

namespace detail {
inline const std::uint64_t* words_of(const Scalar& number);
}

class Scalar {
 public:
  Scalar() = default;

  template <Element T>
  Scalar(T value) : dtype_(dtype_of<T>()) {
    std::memcpy(words_, &value, sizeof value);
  }

  /// Reads one element of type `dtype` from host memory.
  static Scalar load(DType dtype, const void* element);

  DType dtype() const { return dtype_; }

  /// Converts as `astype` does: integers wrap, and a real type takes the real part.
  Scalar cast(DType to) const { return to == dtype_ ? *this : convert(to); }

  template <Element T>
  T as() const {
    const Scalar converted = cast(dtype_of<T>());
    T value;
    std::memcpy(static_cast<void*>(&value), converted.words_, sizeof value);
    return value;
  }

 private:
  friend const std::uint64_t* detail::words_of(const Scalar& number);

  Scalar convert(DType to) const;

  std::uint64_t words_[2] = {0, 0};
  DType dtype_ = float64;
};

/// The element's bytes, zero-padded to two words.
inline const std::uint64_t* detail::words_of(const Scalar& number) {
  return number.words_;
}

}  // namespace lazyfire
