// Where an array lives.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lazyfire {

struct Device {
  enum class Kind : std::uint8_t { Cpu, Cuda };

  Kind kind = Kind::Cpu;
  std::uint8_t index = 0;

  /// Reads "cpu", "cuda" or "cuda:1". It does not check that the device exists.
  static Device parse(std::string_view text);

  bool is_cpu() const { return kind == Kind::Cpu; }

  /// "cpu", "cuda" for the first GPU, then "cuda:1" and so on.
  std::string name() const;

  friend bool operator==(Device, Device) = default;
};

inline constexpr Device cpu{};

constexpr Device cuda(std::uint8_t index = 0) {
  return {Device::Kind::Cuda, index};
}

/// Where new arrays go unless a call names a device.
Device default_device();

}  // namespace lazyfire
