// The primitive operations as CUDA expressions. Each defines in `source` the helpers that it calls.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "backend/cuda/source.h"
#include "core/op.h"

namespace lazyfire::detail::cuda_backend {

/// Names, or other expressions that need no parentheses and may be evaluated twice.
using Operands = std::array<std::string, 3>;

/// `input` is the first operand's type.
std::string operation(Source& source, Op op, DType result, DType input, const Operands& operands);

std::string literal(DType dtype, std::uint64_t bits);

/// The same bits as another type of the same size.
std::string bitcast(DType to, DType from, const std::string& value);

DType unsigned_of_size(int bytes);

}  // namespace lazyfire::detail::cuda_backend
