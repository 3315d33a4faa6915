// A stand-in for CUPTI's range profiler, written against NVIDIA's headers so that it reads our
// structures as the real library would. It checks their sizes and the order of the calls.
//
// It counts nothing. Every reading has two ranges, of 1 and 3 microseconds, in which any other
// metric is 10 and 50. With LAZYFIRE_TEST_DENY_COUNTERS set, it refuses as it would an ordinary
// user.
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cstdlib>
#include <cstring>
#include <set>
#include <string>

struct CUpti_Profiler_Host_Object {
  std::set<std::string> metrics;
};

struct CUpti_RangeProfiler_Object {
  std::uint8_t* data = nullptr;
  bool started = false;
  bool stopped = false;
};

namespace {

constexpr std::size_t image_bytes = 24;
constexpr const char* chip_name = "GH100";

// The first byte of each image says what it is.
enum Image : std::uint8_t { Availability = 1, Config, EmptyData, DecodedData };

bool profiler_initialized = false;
CUpti_RangeProfiler_Object* open_session = nullptr;

}  // namespace

#define REQUIRE(condition) \
  if (!(condition)) return CUPTI_ERROR_INVALID_PARAMETER

#define CUPTI_FUNCTION(name, Params)                                          \
  static CUptiResult checked_##name(Params& p);                               \
  extern "C" [[gnu::visibility("default")]] CUptiResult name(Params* given) { \
    REQUIRE(given->structSize == Params##_STRUCT_SIZE && !given->pPriv);      \
    return checked_##name(*given);                                            \
  }                                                                           \
  static CUptiResult checked_##name([[maybe_unused]] Params& p)

extern "C" [[gnu::visibility("default")]] CUptiResult cuptiGetResultString(CUptiResult result,
                                                                           const char** text) {
  *text = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ? "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"
                                                        : "CUPTI_ERROR_INVALID_PARAMETER";
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params) {
  profiler_initialized = true;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params) {
  REQUIRE(profiler_initialized);
  p.pChipName = chip_name;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params) {
  REQUIRE(p.ctx != nullptr && open_session == nullptr);
  if (p.pCounterAvailabilityImage != nullptr) {
    REQUIRE(p.counterAvailabilityImageSize == image_bytes);
    std::memset(p.pCounterAvailabilityImage, Availability, image_bytes);
  }
  p.counterAvailabilityImageSize = image_bytes;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params) {
  REQUIRE(p.profilerType == CUPTI_PROFILER_TYPE_RANGE_PROFILER);
  REQUIRE(std::strcmp(p.pChipName, chip_name) == 0 && *p.pCounterAvailabilityImage == Availability);
  p.pHostObject = new CUpti_Profiler_Host_Object;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params) {
  delete p.pHostObject;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params) {
  for (std::size_t i = 0; i < p.numMetrics; ++i) {
    if (std::strstr(p.ppMetricNames[i], "__") == nullptr) return CUPTI_ERROR_INVALID_METRIC_NAME;
    p.pHostObject->metrics.insert(p.ppMetricNames[i]);
  }
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params) {
  REQUIRE(!p.pHostObject->metrics.empty());
  p.configImageSize = image_bytes;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params) {
  REQUIRE(p.configImageSize == image_bytes);
  std::memset(p.pConfigImage, Config, image_bytes);
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiProfilerHostEvaluateToGpuValues,
               CUpti_Profiler_Host_EvaluateToGpuValues_Params) {
  REQUIRE(p.counterDataImageSize == image_bytes && *p.pCounterDataImage == DecodedData);
  REQUIRE(p.rangeIndex < 2);
  for (std::size_t i = 0; i < p.numMetrics; ++i) {
    REQUIRE(p.pHostObject->metrics.contains(p.ppMetricNames[i]));
    const bool is_duration = std::strcmp(p.ppMetricNames[i], "gpu__time_duration.sum") == 0;
    p.pMetricValues[i] = is_duration ? 1000 + 2000 * p.rangeIndex : 10 + 40 * p.rangeIndex;
  }
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params) {
  if (std::getenv("LAZYFIRE_TEST_DENY_COUNTERS")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  REQUIRE(profiler_initialized && p.ctx != nullptr && open_session == nullptr);
  p.pRangeProfilerObject = open_session = new CUpti_RangeProfiler_Object;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params) {
  REQUIRE(p.pRangeProfilerObject == open_session);
  delete open_session;
  open_session = nullptr;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiRangeProfilerGetCounterDataSize,
               CUpti_RangeProfiler_GetCounterDataSize_Params) {
  REQUIRE(p.pRangeProfilerObject == open_session && p.numMetrics > 0 && p.pMetricNames != nullptr);
  REQUIRE(p.maxNumOfRanges > 0 && p.maxNumRangeTreeNodes >= p.maxNumOfRanges);
  p.counterDataSize = image_bytes;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiRangeProfilerCounterDataImageInitialize,
               CUpti_RangeProfiler_CounterDataImage_Initialize_Params) {
  REQUIRE(p.pRangeProfilerObject == open_session && p.counterDataSize == image_bytes);
  std::memset(p.pCounterData, EmptyData, image_bytes);
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params) {
  REQUIRE(p.pRangeProfilerObject == open_session);
  REQUIRE(p.configSize == image_bytes && *p.pConfig == Config);
  REQUIRE(p.counterDataImageSize == image_bytes && *p.pCounterDataImage == EmptyData);
  REQUIRE(p.range == CUPTI_AutoRange && p.replayMode == CUPTI_KernelReplay);
  REQUIRE(p.maxRangesPerPass > 0 && p.passIndex == 0);
  REQUIRE(p.numNestingLevels == 1 && p.minNestingLevel == 1 && p.targetNestingLevel == 1);
  open_session->data = p.pCounterDataImage;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params) {
  REQUIRE(p.pRangeProfilerObject == open_session && open_session->data != nullptr);
  open_session->started = true;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params) {
  REQUIRE(p.pRangeProfilerObject == open_session && open_session->started);
  open_session->stopped = true;
  p.isAllPassSubmitted = 1;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params) {
  REQUIRE(p.pRangeProfilerObject == open_session && open_session->stopped);
  *open_session->data = DecodedData;
  p.numOfRangeDropped = 0;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiRangeProfilerGetCounterDataInfo,
               CUpti_RangeProfiler_GetCounterDataInfo_Params) {
  REQUIRE(p.counterDataImageSize == image_bytes && *p.pCounterDataImage == DecodedData);
  p.numTotalRanges = 2;
  return CUPTI_SUCCESS;
}
