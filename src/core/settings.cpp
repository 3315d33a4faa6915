// Settings are immutable snapshots, so that readers need no lock. None is ever freed, and equal
// ones are shared, so their number is that of the distinct configurations used.
#include "core/settings.h"

#include <strings.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "core/backend.h"
#include "core/embedding.h"
#include "core/fail.h"
#include "core/options.h"

namespace lazyfire {
namespace detail {
namespace {

/// The settings in force, and how they came about.
struct Snapshot : Settings {
  Settings requested;  ///< the defaults and `init`'s arguments, before the environment
  const Snapshot* older = nullptr;
};

constinit std::atomic<const Snapshot*> newest_snapshot = nullptr;

// Looking for a GPU runs backend code, which may ask for the settings that are being read.
constinit thread_local bool reading_environment = false;

const Snapshot* intern_snapshot(Settings requested, Settings effective) {
  for (const Snapshot* known = newest_snapshot; known != nullptr; known = known->older) {
    if (known->requested == requested && *known == effective) return known;
  }
  auto* added = new Snapshot{std::move(effective), std::move(requested), newest_snapshot};
  while (!newest_snapshot.compare_exchange_weak(added->older, added)) {
  }
  return added;
}

Settings default_settings() {
  Settings result;
  for (const Option& option : option_table()) option.parse(option.default_value, result);
  return result;
}

Settings under_environment(Settings result) {
  for (const Option& option : option_table()) {
    const std::string variable = option.variable();
    const char* text = std::getenv(variable.c_str());
    if (text == nullptr || *text == '\0' || option.parse(text, result)) continue;
    fail<ValueError>("the environment variable {} is '{}': use {}", variable, text, option.values);
  }
  return result;
}

/// Says why, if the device was requested as "auto" and has turned out to be the CPU.
void log_missing_gpu(const char* request) {
  if (request == nullptr || strcasecmp(request, "auto") != 0) return;
  if (!settings().device.is_cpu() || settings().log_level > LogLevel::Info) return;
  try {
    backend(cuda());
  } catch (const DeviceError& error) {
    log(LogLevel::Info, fmt::format("device 'auto' is the CPU: {}", error.what()));
  }
}

const Option& find_option(std::string_view name) {
  std::string names;
  for (const Option& option : option_table()) {
    if (option.name == name) return option;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", option.name);
  }
  fail<TypeError>("init: unknown option '{}'; the options are {}", name, names);
}

void write_log_line(LogLevel level, const std::string& message) noexcept {
  constexpr const char* labels[] = {"debug", "info", "warning", "error", "error"};
  std::fprintf(stderr, "lazyfire %s: %s\n", labels[static_cast<int>(level)], message.c_str());
}

void issue_warning(const std::string& message) {
  if (host_hooks.warn != nullptr) {
    host_hooks.warn(message.c_str());
  } else {
    write_log_line(LogLevel::Warning, message);
  }
}

}  // namespace

constinit std::atomic<const Settings*> settings_in_force = nullptr;

const Settings& load_settings() {
  const Settings defaults = default_settings();
  if (reading_environment) return *intern_snapshot(defaults, defaults);
  struct Reading {
    Reading() { reading_environment = true; }
    ~Reading() { reading_environment = false; }
  } const reading;
  const Snapshot* loaded = intern_snapshot(defaults, under_environment(defaults));
  const Settings* rival = nullptr;
  if (!settings_in_force.compare_exchange_strong(rival, loaded)) return *rival;
  log_missing_gpu(std::getenv("LAZYFIRE_DEVICE"));
  return *loaded;
}

void configure(std::span<const std::pair<std::string, std::string>> arguments) {
  const auto* before = static_cast<const Snapshot*>(settings_in_force.load());
  Settings requested =
      before == nullptr || arguments.empty() ? default_settings() : before->requested;
  for (const auto& [name, text] : arguments) {
    const Option& option = find_option(name);
    if (!option.parse(text, requested)) {
      fail<ValueError>("init: {} cannot be '{}': use {}", name, text, option.values);
    }
  }
  Settings effective = under_environment(requested);

  // Whatever can fail comes first, and a warning can.
  for (const auto& [name, text] : arguments) {
    const Option& option = find_option(name);
    if (name == "device") backend(effective.device);
    if (option.show(requested) == option.show(effective)) continue;
    if (effective.log_level > LogLevel::Warning) continue;
    issue_warning(fmt::format("{}={} in the environment overrides init({}={})", option.variable(),
                              option.show(effective), name, text));
  }
  settings_in_force = intern_snapshot(std::move(requested), std::move(effective));
  for (const auto& [name, text] : arguments) {
    if (name == "device") log_missing_gpu(text.c_str());
  }
}

void log(LogLevel level, const std::string& message) noexcept {
  const Settings* current = settings_in_force;
  const LogLevel least = current != nullptr ? current->log_level : LogLevel::Warning;
  if (level >= least) write_log_line(level, message);
}

void warn(const std::string& message) {
  if (settings().log_level <= LogLevel::Warning) issue_warning(message);
}

}  // namespace detail

void init(const Options& options) {
  std::vector<std::pair<std::string, std::string>> arguments;
  for (const detail::Option& option : detail::option_table()) {
    if (auto text = option.given(options)) arguments.emplace_back(option.name, std::move(*text));
  }
  detail::configure(arguments);
}

}  // namespace lazyfire
