// The options in force, from `init` and the environment.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "lazyfire/device.h"
#include "lazyfire/dtype.h"

namespace lazyfire::detail {

enum class LogLevel : std::uint8_t { Debug, Info, Warning, Error, Off };

enum class Compile : std::uint8_t { Auto, Always, Never };

struct Settings {
  Device device;
  DType default_fp = float64;
  DType default_ip = int64;
  int cpu_max_num_threads = 1;
  std::int64_t cpu_block_dim = 0;  ///< iterations per task; 0 chooses automatically
  int gpu_block_dim = 0;           ///< threads per block; 0 chooses automatically
  Compile compile = Compile::Auto;
  bool debug = false;
  bool print_ir = false;
  bool kernel_profiler = false;
  std::string cache_dir;  ///< empty if nothing is to be kept on disk
  LogLevel log_level = LogLevel::Warning;

  friend bool operator==(const Settings&, const Settings&) = default;
};

/// For `settings` alone: null until the environment has been read.
extern std::atomic<const Settings*> settings_in_force;
[[gnu::cold]] const Settings& load_settings();

/// Cheap enough for any hot path. The reference stays valid when the options change.
/// The first call reads the environment, and throws ValueError for a bad variable.
inline const Settings& settings() {
  const Settings* current = settings_in_force.load(std::memory_order_acquire);
  return current != nullptr ? *current : load_settings();
}

/// Writes a line to standard error if `log_level` allows. Safe anywhere.
void log(LogLevel level, const std::string& message) noexcept;

/// Tells users about their own program: a `RuntimeWarning` in Python, a log line in C++. Python
/// may turn it into an exception, so never call it under a lock or from a destructor.
void warn(const std::string& message);

}  // namespace lazyfire::detail
