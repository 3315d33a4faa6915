// The part of CUPTI's range profiler that we use, declared here so that building needs no toolkit.
// The stand-in in test/cuda reads these through NVIDIA's own declarations.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cuda/driver.h"
#include "backend/cuda/library.h"

namespace lazyfire::detail::cuda_backend {

enum class CuptiStatus : int { Success = 0, InsufficientPrivileges = 35 };

/// DeviceError.
[[noreturn]] void throw_failure(CuptiStatus status, const char* function);

namespace cupti {

// Every function takes one structure. Its first field is its size up to the end of its last field,
// which tells CUPTI which version the caller knows, and its second is reserved.
#define LAZYFIRE_CUPTI_HEAD(Type, last)                         \
  std::size_t size = offsetof(Type, last) + sizeof(Type::last); \
  void* reserved = nullptr

using Host = struct OpaqueHost*;
using Session = struct OpaqueSession*;

struct Initialize {
  LAZYFIRE_CUPTI_HEAD(Initialize, reserved);
};

struct ChipName {
  LAZYFIRE_CUPTI_HEAD(ChipName, name);
  std::size_t device = 0;
  const char* name = nullptr;
};

struct Availability {
  LAZYFIRE_CUPTI_HEAD(Availability, image);
  Context context = nullptr;
  std::size_t image_size = 0;
  std::uint8_t* image = nullptr;
};

struct OpenHost {
  LAZYFIRE_CUPTI_HEAD(OpenHost, host);
  int profiler_type = 0;  // the range profiler
  const char* chip = nullptr;
  const std::uint8_t* availability = nullptr;
  Host host = nullptr;
};

struct CloseHost {
  LAZYFIRE_CUPTI_HEAD(CloseHost, host);
  Host host = nullptr;
};

struct AddMetrics {
  LAZYFIRE_CUPTI_HEAD(AddMetrics, count);
  Host host = nullptr;
  const char** names = nullptr;
  std::size_t count = 0;
};

struct ConfigSize {
  LAZYFIRE_CUPTI_HEAD(ConfigSize, image_size);
  Host host = nullptr;
  std::size_t image_size = 0;
};

struct ConfigImage {
  LAZYFIRE_CUPTI_HEAD(ConfigImage, image);
  Host host = nullptr;
  std::size_t image_size = 0;
  std::uint8_t* image = nullptr;
};

struct Evaluate {
  LAZYFIRE_CUPTI_HEAD(Evaluate, values);
  Host host = nullptr;
  const std::uint8_t* data = nullptr;
  std::size_t data_size = 0;
  std::size_t range = 0;
  const char** names = nullptr;
  std::size_t count = 0;
  double* values = nullptr;
};

struct Enable {
  LAZYFIRE_CUPTI_HEAD(Enable, session);
  Context context = nullptr;
  Session session = nullptr;
};

/// For starting and for disabling.
struct OnSession {
  LAZYFIRE_CUPTI_HEAD(OnSession, session);
  Session session = nullptr;
};

struct DataSize {
  LAZYFIRE_CUPTI_HEAD(DataSize, data_size);
  Session session = nullptr;
  const char** names = nullptr;
  std::size_t count = 0;
  std::size_t most_ranges = 0;
  std::uint32_t most_tree_nodes = 0;
  std::size_t data_size = 0;
};

struct ClearData {
  LAZYFIRE_CUPTI_HEAD(ClearData, data);
  Session session = nullptr;
  std::size_t data_size = 0;
  std::uint8_t* data = nullptr;
};

struct Configure {
  LAZYFIRE_CUPTI_HEAD(Configure, target_level);
  Session session = nullptr;
  std::size_t config_size = 0;
  const std::uint8_t* config = nullptr;
  std::size_t data_size = 0;
  std::uint8_t* data = nullptr;
  int range_mode = 1;   // automatic: a range for each kernel
  int replay_mode = 2;  // CUPTI itself runs each kernel as often as the counters need
  std::size_t most_ranges = 0;
  std::uint16_t levels = 1;
  std::uint16_t lowest_level = 1;
  std::size_t pass = 0;
  std::uint16_t target_level = 1;
};

struct Stop {
  LAZYFIRE_CUPTI_HEAD(Stop, finished);
  Session session = nullptr;
  std::size_t pass = 0;
  std::size_t target_level = 0;
  std::uint8_t finished = 0;
};

struct Decode {
  LAZYFIRE_CUPTI_HEAD(Decode, dropped);
  Session session = nullptr;
  std::size_t dropped = 0;
};

struct CountRanges {
  LAZYFIRE_CUPTI_HEAD(CountRanges, ranges);
  const std::uint8_t* data = nullptr;
  std::size_t data_size = 0;
  std::size_t ranges = 0;
};

#undef LAZYFIRE_CUPTI_HEAD

struct Api {
  Library library{component::cupti, {component::perf_host, component::perf_target}};
  Entry<CuptiStatus(CuptiStatus, const char**)> status_name{library, "cuptiGetResultString"};
  Entry<CuptiStatus(Initialize*)> initialize{library, "cuptiProfilerInitialize"};
  Entry<CuptiStatus(ChipName*)> chip_name{library, "cuptiDeviceGetChipName"};
  Entry<CuptiStatus(Availability*)> availability{library, "cuptiProfilerGetCounterAvailability"};
  Entry<CuptiStatus(OpenHost*)> open_host{library, "cuptiProfilerHostInitialize"};
  Entry<CuptiStatus(CloseHost*)> close_host{library, "cuptiProfilerHostDeinitialize"};
  Entry<CuptiStatus(AddMetrics*)> add_metrics{library, "cuptiProfilerHostConfigAddMetrics"};
  Entry<CuptiStatus(ConfigSize*)> config_size{library, "cuptiProfilerHostGetConfigImageSize"};
  Entry<CuptiStatus(ConfigImage*)> config_image{library, "cuptiProfilerHostGetConfigImage"};
  Entry<CuptiStatus(Evaluate*)> evaluate{library, "cuptiProfilerHostEvaluateToGpuValues"};
  Entry<CuptiStatus(Enable*)> enable{library, "cuptiRangeProfilerEnable"};
  Entry<CuptiStatus(OnSession*)> disable{library, "cuptiRangeProfilerDisable"};
  Entry<CuptiStatus(DataSize*)> data_size{library, "cuptiRangeProfilerGetCounterDataSize"};
  Entry<CuptiStatus(ClearData*)> clear_data{library,
                                            "cuptiRangeProfilerCounterDataImageInitialize"};
  Entry<CuptiStatus(Configure*)> configure{library, "cuptiRangeProfilerSetConfig"};
  Entry<CuptiStatus(OnSession*)> start{library, "cuptiRangeProfilerStart"};
  Entry<CuptiStatus(Stop*)> stop{library, "cuptiRangeProfilerStop"};
  Entry<CuptiStatus(Decode*)> decode{library, "cuptiRangeProfilerDecodeData"};
  Entry<CuptiStatus(CountRanges*)> count_ranges{library, "cuptiRangeProfilerGetCounterDataInfo"};
};

}  // namespace cupti
}  // namespace lazyfire::detail::cuda_backend
