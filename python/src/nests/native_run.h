// Running a compiled nest for a Python frame.
//
// It keeps the GIL, and so sees the variables that Python would. Every few milliseconds it assigns
// its own, lets other threads and signal handlers run, and exits if they have changed an input.
#pragma once

#include "nests/entry.h"

namespace lazyfire::python {

/// `version` is compiled, and has admitted these inputs into the workspace's frame.
Outcome run_natively(Site& site, const Version& version, Version::Workspace& workspace,
                     Namespace& names, std::span<const Object> inputs, std::int64_t position,
                     std::int64_t count);

void assign_variables(const Version& version, loops::Frame& frame, Namespace& names,
                      std::span<const Object> inputs);

}  // namespace lazyfire::python
