// A fold's state as a CUDA type, and its formulas as device functions.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "backend/cuda/source.h"
#include "core/support/function_ref.h"
#include "jit/ir/expand/folds.h"

namespace lazyfire::detail::cuda_backend {

/// Each method gives an expression, and defines in the source what that needs.
class DeviceFold {
 public:
  DeviceFold(Source& source, ir::Fold fold) : source_(source), fold_(std::move(fold)) {}

  Source& source() const { return source_; }
  const std::string& name() const { return fold_.name; }

  /// A state of one value is that value's type, and any other a struct.
  std::string type() const;

  /// An initialiser of `type()`, from an expression for each field. `member` is "" or ".field0".
  std::string by_field(
      FunctionRef<std::string(const std::string& member, const Scalar& start)> field) const;
  std::string start() const;

  /// `element` may be followed by a comma and its position.
  std::string take(std::string_view state, std::string_view element) const;
  std::string merge(std::string_view a, std::string_view b) const;
  std::string result(std::string_view state) const;

 private:
  std::string function(std::string_view role, const ir::Formula& formula, int states) const;

  Source& source_;
  ir::Fold fold_;
};

}  // namespace lazyfire::detail::cuda_backend
