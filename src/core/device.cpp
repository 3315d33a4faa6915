#include "lazyfire/device.h"

#include <charconv>

#include "core/fail.h"
#include "core/settings.h"

namespace lazyfire {

Device Device::parse(std::string_view text) {
  if (text == "cpu") return cpu;
  if (text == "cuda") return cuda();
  constexpr std::string_view prefix = "cuda:";
  if (text.starts_with(prefix)) {
    const char* last = text.data() + text.size();
    std::uint8_t index = 0;
    const auto [end, error] = std::from_chars(text.data() + prefix.size(), last, index);
    if (error == std::errc() && end == last) return cuda(index);
  }
  detail::fail<ValueError>("unknown device '{}': use 'cpu', 'cuda' or 'cuda:N'", text);
}

std::string Device::name() const {
  if (is_cpu()) return "cpu";
  return index == 0 ? "cuda" : fmt::format("cuda:{}", static_cast<int>(index));
}

Device default_device() {
  return detail::settings().device;
}

}  // namespace lazyfire
