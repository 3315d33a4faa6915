// An array statement inside a nest, as calls of the ordinary array functions.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "lazyfire/array.h"

namespace lazyfire::detail::loops {

using ArrayFunction = std::function<Array(std::vector<Array>& operands)>;

struct Recipe {
  /// An operand in the frame. An array has its address in `slot`. A number is there itself, and
  /// fills an array of `rank` axes.
  struct Leaf {
    DType dtype;
    int rank;
    bool is_number;
    int slot;
  };

  /// A leaf, a literal, or a function of earlier parts. The last part is the statement's value.
  struct Part {
    int leaf = -1;
    std::optional<Array> literal = {};
    ArrayFunction function = {};
    std::vector<int> operands = {};
  };

  enum class Outcome : std::uint8_t {
    Store,      ///< into the last leaf
    Rehearse,   ///< only finds out whether that would succeed
    Temporary,  ///< a new array, whose words go to `result`
    Number,     ///< which goes there itself
  };

  Outcome outcome = Outcome::Store;
  std::vector<Leaf> leaves = {};
  std::vector<Part> parts = {};

  /// The slots with the extents and then the strides of each leaf in turn.
  int layouts = 0;
  int layout_words = 0;

  int result = 0;
  bool is_elementwise = true;
  bool is_dot = false;  ///< of two leaves that are vectors of one type
};

/// An array over memory that the graph neither owns nor watches. Its operations must be gone before
/// that memory changes.
Array stand_in(void* first, Dims shape, Dims strides, DType dtype);

}  // namespace lazyfire::detail::loops
