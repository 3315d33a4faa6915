// One translation of a loop, and the guard on its use.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "nests/names.h"

namespace lazyfire::python {

class Version {
 public:
  /// Translates the loop for what its names stand for now, and gives those objects.
  Version(const loops::Syntax& loop, Namespace& names, std::vector<Object>& inputs);

  /// Finds the inputs, and writes them to `frame` apart from the addresses of our arrays. False if
  /// they are not what the translation assumed.
  bool admits(Namespace& names, std::vector<Object>& inputs, loops::Frame& frame) const;

  loops::Translation translation;
  std::vector<Route> routes;                   ///< by input
  std::vector<std::pair<Route, int>> outputs;  ///< the variables that it assigns
  std::unique_ptr<detail::NestProgram> program;

  /// What a run needs to itself. A signal handler or another thread may enter meanwhile.
  struct Workspace {
    loops::Frame frame;
    loops::Crew crew = {};
  };
  std::vector<std::unique_ptr<Workspace>> idle;

  /// Running as arrays is not tried for fewer iterations, nor for so many further entries.
  std::int64_t least_count_as_arrays = 0;
  std::int64_t entries_to_skip = 0;
  std::int64_t obstacles = 0;

 private:
  friend class VersionScene;

  struct KnownCallee {
    loops::Callee callee;
    const void* identity;
    bool is_method;
    Object description;  ///< keeps the identity and the syntax alive
  };
  std::map<int, KnownCallee> callees_;
  std::map<const void*, loops::Function> functions_;
};

}  // namespace lazyfire::python
