// The host as a device.
#pragma once

#include "core/backend.h"

namespace lazyfire::detail::cpu_backend {

Backend& host_backend();

}  // namespace lazyfire::detail::cpu_backend
