// The structures of DLPack 1.x, as they lie in memory.
#pragma once

#include <cstdint>

namespace lazyfire::python::dlpack {

inline constexpr std::uint32_t major_version = 1;

inline constexpr std::int32_t cpu_memory = 1;
inline constexpr std::int32_t cuda_memory = 2;
inline constexpr std::int32_t pinned_host_memory = 3;
inline constexpr std::int32_t cuda_managed_memory = 13;

inline constexpr std::uint8_t signed_code = 0;
inline constexpr std::uint8_t unsigned_code = 1;
inline constexpr std::uint8_t float_code = 2;
inline constexpr std::uint8_t complex_code = 5;
inline constexpr std::uint8_t bool_code = 6;

inline constexpr std::uint64_t read_only_flag = 1;
inline constexpr std::uint64_t copied_flag = 2;

struct Place {
  std::int32_t kind;
  std::int32_t index;
};

struct ElementType {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;

  friend bool operator==(ElementType, ElementType) = default;
};

struct Tensor {
  void* data;
  Place device;
  std::int32_t rank;
  ElementType dtype;
  std::int64_t* shape;
  std::int64_t* strides;  ///< in elements; null means C order
  std::uint64_t byte_offset;
};

struct Legacy {
  static constexpr const char* capsule_name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  Tensor tensor;
  void* context;
  void (*deleter)(Legacy*);
};

struct Versioned {
  static constexpr const char* capsule_name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";

  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

}  // namespace lazyfire::python::dlpack
