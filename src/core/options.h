// The one table of options, which drives `init`, the environment variables and the manual.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/settings.h"
#include "lazyfire/config.h"

namespace lazyfire::detail {

/// Arguments and variables are both read as text, so that they accept the same values.
struct Option {
  std::string_view name;
  std::string_view values;
  std::string_view default_value;
  std::string_view effect;

  /// False, with nothing changed, if `text` is not one of `values`.
  bool (*parse)(std::string_view text, Settings& settings);
  std::string (*show)(const Settings& settings);
  std::optional<std::string> (*given)(const Options& options);

  std::string variable() const;
};

std::span<const Option> option_table();

/// `init`, for (name, value) pairs. Throws TypeError for an unknown name.
void configure(std::span<const std::pair<std::string, std::string>> arguments);

}  // namespace lazyfire::detail
