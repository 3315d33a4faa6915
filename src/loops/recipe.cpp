#include "loops/recipe.h"

#include "core/graph.h"
#include "core/internals.h"
#include "core/lock.h"

namespace lazyfire::detail::loops {

Array stand_in(void* first, Dims shape, Dims strides, DType dtype) {
  const GraphLock lock;
  // With a size of one, it never looks like memory that evaluating early would free.
  NodeRef node = NodeRef::make(Op::Data, dtype, {1}, cpu);
  node->buffer = Buffer(first, Loan{});
  Array array = Internals::adopt(make_storage(std::move(node)), dtype, cpu);
  Internals::layout(array) = {std::move(shape), std::move(strides), 0};
  return array;
}

}  // namespace lazyfire::detail::loops
