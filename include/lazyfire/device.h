// Where an array lives.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

/// The CPU, and then each GPU that is usable.
std::vector<Device> devices();

struct DeviceInfo {
  std::string name;
  std::int64_t total_bytes = 0;  ///< for the CPU, within the limits on the process's cgroup
  std::int64_t free_bytes = 0;   ///< without what lazyfire keeps for reuse
};

/// Opens the device. Throws DeviceError, with the cause, if it is unusable.
DeviceInfo device_info(Device device);

}  // namespace lazyfire
