// The loads and stores of all iterations at once, as views. Stores wait until all are known to be
// independent.
#pragma once

#include <string>
#include <vector>

#include "loops/run/lanes.h"

namespace lazyfire::detail::loops {

/// Why a nest cannot run as array operations.
struct Obstacle {
  std::string reason;
  bool may_pass_with_fewer_axes = false;
};

class LaneMemory {
 public:
  /// A made-up address for the array's first element, which names its storage.
  std::uint64_t address_of(const Array& array);

  Lanes load(const Grid& grid, const Lanes& address);
  void store(const Grid& grid, const Lanes& address, const Lanes& value, const Lanes& is_active);

  /// Carries out the stores.
  void commit();

 private:
  struct Access {
    std::size_t storage;
    std::optional<Layout> layout;  ///< none for a gather
    std::optional<Array> stored = {};
  };

  Access locate(const Grid& grid, const Lanes& address) const;
  Access& enlist(Access access, bool writes);

  std::vector<Array> storages_;
  std::vector<Access> accesses_;
};

}  // namespace lazyfire::detail::loops
