// Python's objects as the types and words of a frame, and back.
#pragma once

#include <map>
#include <span>

#include "bind/object.h"
#include "nests/tree.h"

namespace lazyfire::python {

/// `object` may be null. Writes the words of a number or a range, and the layout of an array.
loops::Type read_object(PyObject* object, int input, std::uint64_t* words);

/// Makes the objects for one frame's variables. Those that are one array stay one.
class Boxer {
 public:
  Boxer(loops::Frame& frame, std::span<const Object> inputs) : frame_(frame), inputs_(inputs) {}

  /// Null if the frame has not assigned it.
  Object variable(int number);

  /// Whether an array that stands for a temporary now differs from it.
  bool has_been_written() const;

 private:
  Object array(const loops::Type& type, const std::uint64_t* words);
  const Object& copy_of_temporary(std::uint64_t owner, const loops::Type& type);

  loops::Frame& frame_;
  std::span<const Object> inputs_;
  std::map<std::uint64_t, Object> copies_;  ///< of temporaries
};

}  // namespace lazyfire::python
