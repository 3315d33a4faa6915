// Sharing memory with other code, without a copy.
//
// No pending result ever reads memory that someone else can write: an operation on such memory runs
// at once, or takes a snapshot. On a GPU, "at once" means queued on `cuda_stream`.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "lazyfire/array.h"

namespace lazyfire {

struct BorrowOptions {
  std::optional<Dims> strides = std::nullopt;  ///< in elements; by default dense, in C order
  Device device = cpu;                         ///< where the memory is

  /// Runs once, on any thread, when no array or queued kernel needs the memory any more. It must
  /// not throw, and does not run if `borrow` throws.
  std::function<void()> release = {};
};

/// An array over the caller's memory, which has to outlive it and its views. `data` is the address
/// of the first element. Each side sees the other's writes.
Array borrow(void* data, const Dims& shape, DType dtype, BorrowOptions options = {});

/// The same, but read-only.
Array borrow(const void* data, const Dims& shape, DType dtype, BorrowOptions options = {});

/// Evaluates an array, and holds its memory in place for other code to read or write. The layout is
/// the array's own: see `strides`, or pass it through `ascontiguousarray` first.
class Pinned {
 public:
  explicit Pinned(Array x);

  /// The address of the first element, on the array's device. Throws TypeError unless `T` is `void`
  /// or the array's type, and ValueError unless it is `const` or the array is writeable.
  template <class T = void>
  T* data() const {
    using Plain = std::remove_const_t<T>;
    if constexpr (std::is_void_v<Plain>) {
      return address(array().dtype(), !std::is_const_v<T>);
    } else {
      return static_cast<T*>(address(dtype_of<Plain>(), !std::is_const_v<T>));
    }
  }

  const Array& array() const;

 private:
  struct Hold;
  void* address(DType dtype, bool writes) const;

  std::shared_ptr<const Hold> hold_;
};

/// The `cudaStream_t` on which all of lazyfire's work for this GPU is ordered, in its primary
/// context. A kernel that is launched there needs no further synchronisation.
void* cuda_stream(Device device = cuda());

}  // namespace lazyfire
