// Matrix products and other contractions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lazyfire/array.h"
#include "lazyfire/promotion.h"

namespace lazyfire {

/// Python's `a @ b`. Matrices are the last two axes, and the axes before them broadcast.
Array matmul(Array a, Array b);

/// Like `matmul`, but the vector operand may be a batch too. `vecmat` conjugates its vector.
Array matvec(Array matrix, Array vector);
Array vecmat(Array vector, Array matrix);

/// Contracts the last axis of `a` with the second to last, or the only, axis of `b`.
Array dot(Array a, Array b);

/// Contracts the last axes.
Array inner(Array a, Array b);

/// The sum of `conj(a) * b` over the flattened arrays.
Array vdot(Array a, Array b);

/// The sum of `conj(a) * b` along `axis` of each. The other axes broadcast.
Array vecdot(Array a, Array b, std::int64_t axis = -1);

/// Each element of the flattened `a` times each element of the flattened `b`.
Array outer(Array a, Array b);

/// Contracts the last `count` axes of `a` with the first `count` of `b`, or the listed pairs.
Array tensordot(Array a, Array b, std::int64_t count = 2);
Array tensordot(Array a, Array b, const Dims& a_axes, const Dims& b_axes);

Array kron(Array a, Array b);

/// The vectors, of 3 or 2 elements, run along these axes of `a`, of `b` and of the result. Two
/// vectors of 2 give only the third component.
Array cross(Array a, Array b, std::int64_t a_axis = -1, std::int64_t b_axis = -1,
            std::int64_t result_axis = -1);

/// `einsum("ij,jk->ik", {a, b})`. Operands are contracted in pairs, in a cheap order. With one
/// operand and nothing to sum, the result is a view. `dtype` is the type of the computation.
Array einsum(std::string_view subscripts, std::vector<Array> operands,
             std::optional<DType> dtype = {}, Casting casting = Casting::Safe);

}  // namespace lazyfire
