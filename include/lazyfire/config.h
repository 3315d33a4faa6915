// Options. None has to be set: docs/configuration.md gives the defaults.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lazyfire/dtype.h"

namespace lazyfire {

/// Each option has a variable, `LAZYFIRE_` and its name in capitals, which overrides it.
struct Options {
  std::optional<std::string> device = {};  ///< "cpu", "cuda", "cuda:1" or "auto"
  std::optional<DType> default_fp = {};
  std::optional<DType> default_ip = {};
  std::optional<int> cpu_max_num_threads = {};
  std::optional<std::int64_t> cpu_block_dim = {};  ///< iterations per task; 0 is automatic
  std::optional<int> gpu_block_dim = {};           ///< threads per block; 0 is automatic
  std::optional<bool> debug = {};
  std::optional<bool> print_ir = {};
  std::optional<bool> kernel_profiler = {};
  std::optional<std::string> cache_dir = {};
  std::optional<std::string> log_level = {};  ///< "debug", "info", "warning", "error" or "off"
  std::optional<std::string> compile = {};    ///< "auto", "always" or "never"
};

/// Changes the options that are given and keeps the others; with none set, restores every default.
/// Existing arrays stay valid. A bad value throws ValueError, an unusable device DeviceError, and
/// then nothing changes.
///
///     lf::init({.default_fp = lf::float32, .kernel_profiler = true});
void init(const Options& options = {});

}  // namespace lazyfire
