#include "backend/cuda/cupti.h"

#include <algorithm>
#include <utility>

#include "backend/cuda/cupti_api.h"
#include "core/fail.h"
#include "core/settings.h"

namespace lazyfire::detail::cuda_backend {
namespace {

// In nanoseconds. It is always collected, since nothing else can time one run of a replayed kernel.
constexpr const char* duration_metric = "gpu__time_duration.sum";

// A library call may launch many kernels, and each is a range.
constexpr std::size_t most_ranges = 256;

const cupti::Api& cupti_api() {
  static const cupti::Api api;
  return api;
}

struct HostCloser {
  void operator()(cupti::Host host) const {
    cupti::CloseHost close{.host = host};
    cupti_api().close_host.unchecked(&close);
  }
};

struct SessionCloser {
  void operator()(cupti::Session session) const {
    cupti::OnSession disable{.session = session};
    cupti_api().disable.unchecked(&disable);
  }
};

using OwnedHost = std::unique_ptr<cupti::OpaqueHost, HostCloser>;
using OwnedSession = std::unique_ptr<cupti::OpaqueSession, SessionCloser>;

// Only one tool can profile a device, so a session lasts for one reading and no longer.
class RangeProfiler final : public HardwareCounters {
 public:
  explicit RangeProfiler(Gpu& gpu) : gpu_(gpu) {
    const Gpu::Scope scope(gpu_);
    cupti::Initialize initialize;
    cupti_api().initialize(&initialize);

    cupti::ChipName chip{.device = gpu_.device().index};
    cupti_api().chip_name(&chip);
    chip_ = chip.name;

    cupti::Availability available{.context = gpu_.context()};
    cupti_api().availability(&available);
    availability_.resize(available.image_size);
    available.image = availability_.data();
    cupti_api().availability(&available);

    open_session();  // finds out now whether we are allowed to
  }

  void select(std::span<const std::string> metrics) override {
    if (host_ && std::equal(metrics.begin(), metrics.end(), metrics_.begin(), metrics_.end()))
      return;
    cupti::OpenHost open{.chip = chip_.c_str(), .availability = availability_.data()};
    cupti_api().open_host(&open);
    OwnedHost host(open.host);

    // One at a time, so that an error can say which is unknown.
    std::vector<std::string> names = {duration_metric};
    for (const std::string& metric : metrics) {
      if (std::find(names.begin(), names.end(), metric) == names.end()) names.push_back(metric);
    }
    for (const std::string& metric : names) {
      const char* name = metric.c_str();
      cupti::AddMetrics add{.host = host.get(), .names = &name, .count = 1};
      if (cupti_api().add_metrics.unchecked(&add) == CuptiStatus::Success) continue;
      fail<ValueError>("CUPTI cannot collect '{}' on {}; `ncu --query-metrics` lists what it can",
                       metric, chip_);
    }

    cupti::ConfigSize size{.host = host.get()};
    cupti_api().config_size(&size);
    std::vector<std::uint8_t> config(size.image_size);
    cupti::ConfigImage image{
        .host = host.get(), .image_size = config.size(), .image = config.data()};
    cupti_api().config_image(&image);

    metrics_.assign(metrics.begin(), metrics.end());
    collected_ = std::move(names);
    config_ = std::move(config);
    host_ = std::move(host);
  }

  void start() override {
    const Gpu::Scope scope(gpu_);
    gpu_.synchronize();
    OwnedSession session = open_session();
    std::vector<const char*> names = collected_names();
    cupti::DataSize size{.session = session.get(),
                         .names = names.data(),
                         .count = names.size(),
                         .most_ranges = most_ranges,
                         .most_tree_nodes = most_ranges};
    cupti_api().data_size(&size);
    data_.assign(size.data_size, 0);
    cupti::ClearData clear{
        .session = session.get(), .data_size = data_.size(), .data = data_.data()};
    cupti_api().clear_data(&clear);
    cupti::Configure configure{.session = session.get(),
                               .config_size = config_.size(),
                               .config = config_.data(),
                               .data_size = data_.size(),
                               .data = data_.data(),
                               .most_ranges = most_ranges};
    cupti_api().configure(&configure);
    cupti::OnSession begin{.session = session.get()};
    cupti_api().start(&begin);
    session_ = std::move(session);
  }

  Sample stop() override {
    const Gpu::Scope scope(gpu_);
    const OwnedSession session = std::move(session_);
    gpu_.synchronize();
    cupti::Stop end{.session = session.get()};
    cupti_api().stop(&end);
    cupti::Decode decode{.session = session.get()};
    cupti_api().decode(&decode);
    if (decode.dropped > 0) {
      log(LogLevel::Warning,
          fmt::format("a call launched over {} kernels, too many to count", most_ranges));
      return {};
    }
    cupti::CountRanges count{.data = data_.data(), .data_size = data_.size()};
    cupti_api().count_ranges(&count);
    return count.ranges == 0 ? Sample() : combine_ranges(count.ranges);
  }

 private:
  OwnedSession open_session() const {
    cupti::Enable enable{.context = gpu_.context()};
    cupti_api().enable(&enable);
    return OwnedSession(enable.session);
  }

  std::vector<const char*> collected_names() const {
    std::vector<const char*> names;
    names.reserve(collected_.size());
    for (const std::string& name : collected_) names.push_back(name.c_str());
    return names;
  }

  // Totals add up over the kernels. Rates and ratios are averaged, weighted by time.
  Sample combine_ranges(std::size_t ranges) const {
    std::vector<const char*> names = collected_names();
    std::vector<double> values(names.size());
    std::vector<double> sums(names.size());
    std::vector<double> weighted(names.size());
    for (std::size_t range = 0; range < ranges; ++range) {
      cupti::Evaluate evaluate{.host = host_.get(),
                               .data = data_.data(),
                               .data_size = data_.size(),
                               .range = range,
                               .names = names.data(),
                               .count = names.size(),
                               .values = values.data()};
      cupti_api().evaluate(&evaluate);
      for (std::size_t i = 0; i < values.size(); ++i) {
        sums[i] += values[i];
        weighted[i] += values[i] * values[0];
      }
    }
    Sample sample{sums[0] / 1e9, {}};
    for (const std::string& metric : metrics_) {
      const auto i = std::find(collected_.begin(), collected_.end(), metric) - collected_.begin();
      sample.values.push_back(metric.ends_with(".sum") ? sums[i] : weighted[i] / sums[0]);
    }
    return sample;
  }

  Gpu& gpu_;
  std::string chip_;
  std::vector<std::uint8_t> availability_;

  std::vector<std::string> metrics_;    // as selected
  std::vector<std::string> collected_;  // the duration, then each of those once
  OwnedHost host_;
  std::vector<std::uint8_t> config_;

  OwnedSession session_;
  std::vector<std::uint8_t> data_;
};

}  // namespace

void throw_failure(CuptiStatus status, const char* function) {
  const char* name = "an unknown error";
  cupti_api().status_name.unchecked(status, &name);
  fail<DeviceError>("{} failed with {}{}", function, name,
                    status == CuptiStatus::InsufficientPrivileges
                        ? "; counters need root, CAP_PERFMON or the driver's option "
                          "NVreg_RestrictProfilingToAdminUsers=0"
                        : "");
}

std::unique_ptr<HardwareCounters> open_counters(Gpu& gpu) {
  return std::make_unique<RangeProfiler>(gpu);
}

}  // namespace lazyfire::detail::cuda_backend
