// The options in force, from `init` and the environment.
#pragma once

#include <cstdint>
#include <string>

#include "lazyfire/device.h"
#include "lazyfire/dtype.h"

namespace lazyfire::detail {

enum class LogLevel : std::uint8_t { Debug, Info, Warning, Error, Off };

struct Settings {
  Device device;
  DType default_fp = float64;
  DType default_ip = int64;
  int cpu_max_num_threads = 1;
  std::int64_t cpu_block_dim = 0;  ///< iterations per task; 0 chooses automatically
  int gpu_block_dim = 0;           ///< threads per block; 0 chooses automatically
  bool debug = false;
  bool print_ir = false;
  bool kernel_profiler = false;
  std::string cache_dir;
  LogLevel log_level = LogLevel::Warning;
};

/// Cheap enough for any hot path. The reference stays valid when the options change.
const Settings& settings();

void log(LogLevel level, const std::string& message);

}  // namespace lazyfire::detail
