// Compiled kernels on disk, shared by one user's processes.
#pragma once

#include <string>
#include <string_view>

#include "core/support/function_ref.h"
#include "lazyfire/device.h"

namespace lazyfire::detail::jit {

/// The cached bytes for `key`, or else those of `compile()`, which then counts as a compilation.
/// `key` is a `digest` of the source, the compiler's version and options, and the target. A cache
/// that is damaged, full, unwritable or open to other users costs only the compilation.
std::string find_or_compile(std::string_view kernel_name, Device device, std::string_view source,
                            const std::string& key, FunctionRef<std::string()> compile);

}  // namespace lazyfire::detail::jit
