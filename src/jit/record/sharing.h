// Memory that has another owner. One rule keeps laziness from showing: no pending node reads memory
// that someone else can write. An export first evaluates the readers, and an operation on shared
// memory runs at once or takes a snapshot.
#pragma once

#include <cstdint>

#include "core/graph.h"
#include "lazyfire/array.h"

namespace lazyfire::detail::jit {

/// An array over memory that someone else owns. `first` is the address of element (0, 0, ...),
/// aligned for the dtype's parts. The memory counts as private once the lender has abandoned it.
Array borrow(void* first, const Dims& shape, const Dims& strides, DType dtype, Device device,
             Loan loan);

/// Evaluates an array and pins its memory for another owner. While an Export lives, the address
/// stays fixed and writes to the array happen at once, in place.
class Export {
 public:
  /// `Read` is for our own code, which is known not to write, and so spares the pending readers.
  enum class Access : std::uint8_t { Read, Write };

  Export(Array array, Access access);
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;
  ~Export();

  /// The address of element (0, 0, ...), on the array's device. Never null.
  void* data() const { return data_; }
  const Array& array() const { return array_; }

 private:
  Array array_;
  void* data_ = nullptr;
};

/// For a bare address, whose holder never says when it is done: the memory stays shared for as long
/// as it exists.
void export_for_good(const Array& x);

/// A binding's function is made of many steps, and no other owner can write between them. If this
/// says that such a function is running, a step on shared memory stays pending and so fuses. The
/// binding must then call `finish_postponed` before its program goes on. It is asked under the
/// lock.
extern bool (*may_postpone)();
void finish_postponed();

/// `x`, or a copy made now if another owner could change it.
Array frozen(Array x);

/// Whether the two may have an element in common.
bool may_share_memory(const Array& a, const Array& b);

}  // namespace lazyfire::detail::jit
