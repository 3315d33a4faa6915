// One plan for a statement on vectors, whatever their length, strides and places. Loops such as
// `A[i, k:] -= f * A[k, k:]` never repeat those, and planning each turn would cost more than its
// work.
#pragma once

#include <cstdint>
#include <vector>

#include "jit/plan/plan.h"

namespace lazyfire::detail::jit {

/// A region split into the numbers that its plan only passes on, and a key for all the rest.
class VectorRegion {
 public:
  /// An operand in memory.
  struct View {
    int member;
    std::int64_t start;   ///< in bytes from the member's anchor
    std::int64_t stride;  ///< 0 for a single element
  };

  /// False unless each value is a single number or a short vector of the one length.
  bool describe(const Region& region, const Compiler& compiler);

  std::vector<std::uint64_t> key;
  std::int64_t length = 0;
  std::vector<View> views;

 private:
  bool add_extent(const Dims& shape);
  bool add_operand(const Region& region, const Edge& edge);
  void add_view(const View& view);
};

/// Where a plan holds its region's numbers.
class PlanFamily {
 public:
  /// `plan` is that of `region`, and still has its kernel.
  PlanFamily(const Plan& plan, const VectorRegion& region);

  /// Turns a copy of that plan into the plan of another region with the same key.
  void adapt(Plan& plan, const VectorRegion& region) const;

 private:
  struct Source {
    int place;
    int view;
  };

  std::int64_t length_;
  std::vector<int> extents_;     // arguments
  std::vector<Source> strides_;  // the place is an argument
  std::vector<Source> starts_;   // the place is one of `Plan::members`
};

}  // namespace lazyfire::detail::jit
