#include "core/options.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "core/backend.h"
#include "core/fail.h"
#include "core/support/quota.h"

namespace lazyfire::detail {
namespace {

constexpr int most_threads = 1024;
constexpr int warp_size = 32;
constexpr int largest_gpu_block = 1024;
constexpr std::string_view boolean_values = "1/0, true/false or on/off";
constexpr std::string_view level_names[] = {"debug", "info", "warning", "error", "off"};
constexpr std::string_view compile_names[] = {"auto", "always", "never"};

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

template <class Integer>
bool parse_integer(std::string_view text, std::int64_t low, std::int64_t high, Integer& result) {
  const char* last = text.data() + text.size();
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last || value < low || value > high) return false;
  result = static_cast<Integer>(value);
  return true;
}

bool means_on(std::string_view word) {
  return word == "1" || word == "true" || word == "on";
}

bool means_off(std::string_view word) {
  return word == "0" || word == "false" || word == "off";
}

template <bool Settings::* Field>
bool parse_switch(std::string_view text, Settings& settings) {
  const std::string word = lowercase(text);
  if (!means_on(word) && !means_off(word)) return false;
  settings.*Field = means_on(word);
  return true;
}

template <DType Settings::* Field, DType Narrow, DType Wide>
bool parse_width(std::string_view text, Settings& settings) {
  const std::string word = lowercase(text);
  const bool narrow = word == "32" || word == name(Narrow);
  if (!narrow && word != "64" && word != name(Wide)) return false;
  settings.*Field = narrow ? Narrow : Wide;
  return true;
}

bool parse_device(std::string_view text, Settings& settings) {
  const std::string word = lowercase(text);
  if (word == "auto") {
    settings.device = device_count(Device::Kind::Cuda) > 0 ? cuda() : cpu;
    return true;
  }
  try {
    settings.device = Device::parse(word);
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

bool parse_threads(std::string_view text, Settings& settings) {
  if (lowercase(text) != "auto") {
    return parse_integer(text, 1, most_threads, settings.cpu_max_num_threads);
  }
  settings.cpu_max_num_threads = std::min(allowed_threads(), most_threads);
  return true;
}

bool parse_cpu_block(std::string_view text, Settings& settings) {
  constexpr std::int64_t largest = std::int64_t{1} << 48;  // sums of task sizes cannot overflow
  return parse_integer(lowercase(text) == "auto" ? "0" : text, 0, largest, settings.cpu_block_dim);
}

bool parse_gpu_block(std::string_view text, Settings& settings) {
  int threads = 0;
  if (lowercase(text) != "auto" && !parse_integer(text, 0, largest_gpu_block, threads))
    return false;
  if (threads % warp_size != 0) return false;
  settings.gpu_block_dim = threads;
  return true;
}

std::string user_cache_directory() {
  const char* base = std::getenv("XDG_CACHE_HOME");
  if (base != nullptr && base[0] == '/') return std::string(base) + "/lazyfire";
  const char* home = std::getenv("HOME");
  if (home != nullptr && home[0] == '/') return std::string(home) + "/.cache/lazyfire";
  return {};
}

bool parse_cache_dir(std::string_view text, Settings& settings) {
  if (text.find('\0') != std::string_view::npos) return false;
  const std::string word = lowercase(text);
  if (word == "auto" || means_on(word)) {
    settings.cache_dir = user_cache_directory();
  } else if (word.empty() || means_off(word)) {
    settings.cache_dir.clear();
  } else {
    const char* home = std::getenv("HOME");
    const bool is_at_home = text == "~" || text.starts_with("~/");
    if (is_at_home && home == nullptr) return false;
    const std::string path = is_at_home ? home + std::string(text.substr(1)) : std::string(text);
    std::error_code error;  // the folder must not move when the program changes directory
    settings.cache_dir = std::filesystem::absolute(path, error);
    return !error;
  }
  return true;
}

template <class Choice, Choice Settings::* Field, const auto& Names>
bool parse_choice(std::string_view text, Settings& settings) {
  const auto* found = std::ranges::find(Names, lowercase(text));
  if (found == std::end(Names)) return false;
  settings.*Field = static_cast<Choice>(found - std::begin(Names));
  return true;
}

std::string option_text(bool value) {
  return value ? "on" : "off";
}
std::string option_text(int value) {
  return std::to_string(value);
}
std::string option_text(std::int64_t value) {
  return std::to_string(value);
}
std::string option_text(DType value) {
  return std::string(name(value));
}
std::string option_text(Device value) {
  return value.name();
}
std::string option_text(LogLevel value) {
  return std::string(level_names[static_cast<int>(value)]);
}
std::string option_text(Compile value) {
  return std::string(compile_names[static_cast<int>(value)]);
}
std::string option_text(const std::string& value) {
  return value;
}

template <auto Field>
std::string show_setting(const Settings& settings) {
  return option_text(settings.*Field);
}

template <auto Field>
std::optional<std::string> given_option(const Options& options) {
  const auto& value = options.*Field;
  if (!value) return std::nullopt;
  return option_text(*value);
}

#define LAZYFIRE_OPTION(field, values, default_value, effect, ...)                      \
  Option {                                                                              \
    #field, values, default_value, effect, __VA_ARGS__, show_setting<&Settings::field>, \
        given_option<&Options::field>                                                   \
  }

constexpr Option all_options[] = {
    LAZYFIRE_OPTION(device, "cpu, cuda, cuda:N or auto", "cpu",
                    "Where new arrays go. `auto` takes the first GPU if there is one.",
                    parse_device),
    LAZYFIRE_OPTION(default_fp, "float32 (32) or float64 (64)", "float64",
                    "The type of floating-point arrays that are made without a `dtype`, and of "
                    "`/`, `mean` and `sqrt` on integers.",
                    parse_width<&Settings::default_fp, float32, float64>),
    LAZYFIRE_OPTION(default_ip, "int32 (32) or int64 (64)", "int64",
                    "The type of integer arrays that are made without a `dtype`, and the narrowest "
                    "of an integer sum.",
                    parse_width<&Settings::default_ip, int32, int64>),
    LAZYFIRE_OPTION(cpu_max_num_threads, "1 to 1024, or auto", "auto",
                    "The most threads that work on the CPU at once. `auto` is the least of what "
                    "CPU affinity, the cgroup quota and `OMP_NUM_THREADS` allow.",
                    parse_threads),
    LAZYFIRE_OPTION(cpu_block_dim, "a positive integer, or auto (0)", "auto",
                    "Loop iterations per CPU task. `auto` sizes tasks by the kernel's cost, and "
                    "stays on one thread when that is faster.",
                    parse_cpu_block),
    LAZYFIRE_OPTION(gpu_block_dim, "a multiple of 32 up to 1024, or auto (0)", "auto",
                    "Threads per GPU block.", parse_gpu_block),
    LAZYFIRE_OPTION(compile, "auto, always or never", "auto",
                    "`auto` fuses and compiles only what repays it. `always` does both at first "
                    "use. `never` fuses at first use, and on the CPU interprets every kernel but "
                    "one that could not be interrupted.",
                    parse_choice<Compile, &Settings::compile, compile_names>),
    LAZYFIRE_OPTION(debug, boolean_values, "off",
                    "Evaluates operation by operation, checks the bounds of gathers and scatters, "
                    "and warns at the operation that first makes a NaN or an infinity.",
                    parse_switch<&Settings::debug>),
    LAZYFIRE_OPTION(print_ir, boolean_values, "off",
                    "Compiles each kernel at first use, and prints its source to standard output.",
                    parse_switch<&Settings::print_ir>),
    LAZYFIRE_OPTION(kernel_profiler, boolean_values, "off",
                    "Records every kernel, library call, copy and compilation for the profiler.",
                    parse_switch<&Settings::kernel_profiler>),
    LAZYFIRE_OPTION(cache_dir, "a directory, off or auto", "auto",
                    "Where compiled kernels are kept between runs. `auto` is `lazyfire` in "
                    "`$XDG_CACHE_HOME`, or else in `~/.cache`. `0` and `false` mean `off`, `1`, "
                    "`true` and `on` mean `auto`, and `~` is expanded.",
                    parse_cache_dir),
    LAZYFIRE_OPTION(log_level, "debug, info, warning, error or off", "warning",
                    "The least severe messages that are shown. `info` adds a line for each "
                    "compilation.",
                    parse_choice<LogLevel, &Settings::log_level, level_names>),
};

#undef LAZYFIRE_OPTION

}  // namespace

std::string Option::variable() const {
  std::string result = "LAZYFIRE_";
  for (const char c : name) result += static_cast<char>(std::toupper(c));
  return result;
}

std::span<const Option> option_table() {
  return all_options;
}

}  // namespace lazyfire::detail
