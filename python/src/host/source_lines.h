// Telling the profiler and the library's warnings which line of the user's program is running.
#pragma once

#include <string>
#include <vector>

namespace lazyfire::python {

/// Installs both hooks. Frames whose file is in one of `library_folders` are passed over.
void track_source_lines(std::vector<std::string> library_folders);

}  // namespace lazyfire::python
