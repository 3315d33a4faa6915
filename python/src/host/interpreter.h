// Lets the engine drop the GIL and notice Ctrl-C.
#pragma once

namespace lazyfire::python {

void install_host_hooks();

}  // namespace lazyfire::python
