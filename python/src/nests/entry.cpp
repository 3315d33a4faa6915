#include "bind/array_object.h"

#include "bind/callers.h"
#include "nests/entry.h"
#include "nests/native_run.h"

namespace lazyfire::python {
namespace {

const char* reason_to_stay_in_python() {
  const detail::Settings& settings = detail::settings();
  if (settings.compile == detail::Compile::Never) return "the option `compile` is \"never\"";
  if (settings.debug) return "the option `debug` is on";
  if (settings.default_fp != float64 || settings.default_ip != int64)
    return "a default type has 32 bits";
  if (PyThreadState_Get()->c_tracefunc != nullptr) return "a debugger is tracing it";
  if (watches_floating_point()) return "NumPy's error state watches for floating-point errors";
  return current_caller() != Caller::Program ? "it is in a library that does not know lazyfire"
                                             : nullptr;
}

class Entry {
 public:
  Entry(Site& site, std::span<const Object> operands, std::int64_t position, std::int64_t count)
      : site_(site), names_(operands), position_(position), count_(count) {}
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() { give_back(); }

  Outcome run(const Effort& ahead) {
    if (!find_version(ahead)) return {};
    const loops::Translation& translation = version_->translation;
    if (!translation.refusal.empty()) return refuse(translation.refusal, translation.refused_line);
    if (reads_what_it_appends_to()) return refuse("it reads a list that it appends to");
    bool are_ours = true;
    std::optional<Device> device;
    for (const auto& [number, input] : translation.inputs) {
      if (input.accepted[0].kind != loops::Type::Kind::Array) continue;
      PyObject* const array = inputs_[number].get();
      const bool is_ours = is_array(array);
      const Device own = is_ours ? unwrap(array).device() : cpu;
      if (std::exchange(device, own).value_or(own) != own)
        return refuse("its arrays are on several devices");
      const bool is_writeable = is_ours
                                    ? unwrap(array).is_writeable()
                                    : PyArray_ISWRITEABLE(reinterpret_cast<PyArrayObject*>(array));
      if (input.is_written && !is_writeable)
        return refuse("it may write to an array that is read-only");
      are_ours &= is_ours;
    }
    const bool is_on_host = device.value_or(cpu).is_cpu();
    if (!is_on_host || (device && are_ours && is_worth_trying_as_arrays())) {
      const std::optional<loops::Obstacle> obstacle = run_as_arrays(is_on_host);
      if (!obstacle) return {true, count_};
      if (!is_on_host) return refuse("its arrays are on a GPU, and " + obstacle->reason);
    }
    if (translation.uses_default_device && !detail::settings().device.is_cpu()) {
      return refuse("it makes arrays on a GPU");
    }
    if (version_->program == nullptr) {
      if (!site_.repays_compilation(ahead, translation)) return {};
      try {
        if (translation.has_array_statements) detail::backend(cpu).open_algebra();
        version_->program = detail::backend(cpu).compiler().compile(translation.nest);
      } catch (const MemoryError& error) {
        return refuse(error.what());
      }
      site_.spent = {};
    }
    return run_natively(site_, *version_, *workspace_, names_, inputs_, position_, count_);
  }

 private:
  Outcome refuse(std::string reason, int line = 0) {
    site_.give_up(std::move(reason), line);
    return {};
  }

  bool try_version(Version& version) {
    give_back();
    version_ = &version;
    if (version.idle.empty()) {
      workspace_.reset(new Version::Workspace{loops::Frame(version.translation)});
    } else {
      workspace_ = std::move(version.idle.back());
      version.idle.pop_back();
    }
    workspace_->frame.reset();
    return version.admits(names_, inputs_, workspace_->frame);
  }

  void give_back() {
    if (workspace_ != nullptr) version_->idle.push_back(std::move(workspace_));
  }

  bool find_version(const Effort& ahead) {
    constexpr std::size_t most_versions = 12;
    for (std::size_t i = site_.versions.size(); i > 0; --i) {
      if (try_version(*site_.versions[i - 1])) return true;
    }
    if (!site_.repays_translation(ahead)) return false;
    if (site_.versions.size() >= most_versions) return refuse("its types keep changing").has_run;
    auto version = std::make_unique<Version>(site_.syntax(), names_, inputs_);
    names_.drop_snapshot();
    return try_version(*site_.versions.emplace_back(std::move(version)));
  }

  bool reads_what_it_appends_to() const {
    const auto& inputs = version_->translation.inputs;
    return std::ranges::any_of(inputs, [&](const auto& method) {
      return method.second.appends && std::ranges::any_of(inputs, [&](const auto& other) {
               return inputs_[other.first].get() ==
                      PyCFunction_GET_SELF(inputs_[method.first].get());
             });
    });
  }

  bool is_worth_trying_as_arrays() {
    const loops::Translation& translation = version_->translation;
    if (!translation.carries_nothing || translation.has_array_statements ||
        translation.needs_interpreter || count_ - position_ < version_->least_count_as_arrays) {
      return false;
    }
    std::int64_t& left = version_->entries_to_skip;
    return std::exchange(left, std::max<std::int64_t>(left - 1, 0)) == 0;
  }

  std::optional<loops::Obstacle> run_as_arrays(bool is_on_host) {
    // So many iterations take as long as recording and launching a kernel does.
    constexpr std::int64_t least_size_on_host = 1 << 14;
    const loops::Translation& translation = version_->translation;
    if (!translation.carries_nothing) return loops::Obstacle{"it is sequential"};
    if (translation.needs_interpreter) return loops::Obstacle{"it has draws or calls of Python"};
    const std::int64_t grain = detail::settings().cpu_block_dim;
    const auto poll = [] { checked(PyErr_CheckSignals()); };
    loops::ArrayRun run{
        {}, position_, count_, is_on_host ? (grain > 0 ? grain : least_size_on_host) : 0, poll};
    for (const auto& [number, input] : translation.inputs) {
      if (input.accepted[0].kind == loops::Type::Kind::Array)
        run.arrays[number] = unwrap(inputs_[number].get());
    }
    names_.drop_snapshot();
    std::optional<loops::Obstacle> obstacle = loops::run_as_arrays(workspace_->frame, run);
    if (!obstacle) {
      assign_variables(*version_, workspace_->frame, names_, inputs_);
      ++site_.record.compiled;
      ++site_.record.as_arrays;
    } else if (run.size < run.least_size) {
      const double share =
          static_cast<double>(count_ - position_) / static_cast<double>(run.size + 1);
      version_->least_count_as_arrays =
          1 + static_cast<std::int64_t>(share * static_cast<double>(run.least_size));
    } else {
      version_->entries_to_skip = version_->obstacles = 2 * version_->obstacles + 1;
    }
    workspace_->frame.reset();
    return obstacle;
  }

  Site& site_;
  Namespace names_;
  std::int64_t position_;
  std::int64_t count_;
  Version* version_ = nullptr;
  std::unique_ptr<Version::Workspace> workspace_;
  std::vector<Object> inputs_;
};

}  // namespace

Outcome enter(Site& site, std::span<const Object> operands, std::int64_t position,
              std::int64_t count, const Effort& ahead) {
  if (site.versions.empty() && !site.repays_translation(ahead)) return {};
  if (const char* reason = reason_to_stay_in_python()) {
    site.give_up(reason, 0);
    return {};
  }
  Outcome outcome = Entry(site, operands, position, count).run(ahead);
  if (site.rest > 0 && count - position >= site.handover) site.handover = INT64_MAX;
  return outcome;
}

}  // namespace lazyfire::python
