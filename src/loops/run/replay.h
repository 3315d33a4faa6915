// The commands that the planner chose for a recipe, kept so that they can run on other addresses.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "core/layout.h"
#include "jit/plan/cache.h"
#include "loops/recipe.h"

namespace lazyfire::detail::loops {

/// It serves one set of extents and strides. Memory is named by *place*: the recipe's leaves, then
/// its result, then scratch memory.
class Replay {
 public:
  Replay(const Recipe& recipe, std::span<const std::uint64_t> layouts);

  /// Plans it, the first time. `addresses` are the leaves'. Unless a store `is_separated`, its
  /// value must not overlap its target. False if the array functions raise, or if the arrays are
  /// large.
  bool prepare(const Recipe& recipe, std::span<char* const> addresses, bool is_separated) {
    if (state_ == State::New) record(recipe, addresses, is_separated);
    return state_ == State::Ready;
  }

  std::span<const std::uint64_t> layouts() const { return layouts_; }

  /// Whether a store to the last leaf could change what is still to be read from another.
  bool overlaps(std::span<char* const> addresses);

  /// `places` has room for them all, and is filled in up to the result.
  void run(std::vector<char*>& places, char* scratch);

  std::int64_t scratch_bytes = 0;
  Layout result;  ///< covers all of the result's memory
  std::int64_t result_size = 0;
  DType result_dtype = float64;
  std::optional<Scalar> constant;  ///< the result, if that needs no command

  /// The same store, through scratch memory.
  std::unique_ptr<Replay> separated;

 private:
  friend class Recorder;

  struct Leaf {
    Layout layout;
    int itemsize;
    Bounds bytes = {0, -1};     ///< that it touches, from its address
    bool may_coincide = false;  ///< with the target
    std::int64_t harmless_distance = INT64_MIN;
  };

  struct Kernel {
    struct Address {
      int argument;
      int place;
      std::uint64_t offset;
    };
    std::shared_ptr<jit::CachedKernel> code;
    std::vector<std::uint64_t> arguments;
    std::vector<Address> addresses;
    double work;
  };

  struct Product {
    std::array<Layout, 3> layouts;
    std::array<int, 3> places;
    DType dtype;
  };

  enum class State : std::uint8_t { New, Ready, Failed };

  void record(const Recipe& recipe, std::span<char* const> addresses, bool is_separated);

  State state_ = State::Failed;
  std::vector<std::uint64_t> layouts_;
  std::vector<Leaf> leaves_;
  std::vector<std::int64_t> scratch_offsets_;
  std::vector<std::variant<Kernel, Product>> commands_;
};

}  // namespace lazyfire::detail::loops
