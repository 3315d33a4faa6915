// A GPU array's stand-in on the host, for one call of NumPy's.
#pragma once

#include <optional>
#include <string>

#include "lazyfire/array.h"

namespace lazyfire::python {

class HostMirror {
 public:
  explicit HostMirror(Array original);

  /// A copy with the original's strides.
  const Array& array() const { return mirror_; }

  /// Gives the original whatever has been written to the copy.
  void write_back() const;

  /// The view of the original that corresponds to `view`, if that is a view of the copy.
  std::optional<Array> original_of(const Array& view) const;

 private:
  std::string bytes() const;

  Array original_;
  std::int64_t start_ = 0;  // where the copy begins in the original's storage
  Array span_;
  Array mirror_;
  std::string first_bytes_;
};

}  // namespace lazyfire::python
