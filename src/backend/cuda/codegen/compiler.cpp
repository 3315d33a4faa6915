#include "backend/cuda/codegen/compiler.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>

#include "backend/cuda/binary.h"
#include "backend/cuda/codegen/emitter.h"
#include "core/fail.h"
#include "core/settings.h"

namespace lazyfire::detail::cuda_backend {
namespace {

constexpr int typical_multiprocessors = 132;

/// An election handles this many writes per multiprocessor at a time. That bounds its table, which
/// on large GPUs then fits in the L2 cache.
constexpr std::int64_t ballots_per_multiprocessor = 4096;

/// In the op table's units: some ten microseconds of a large GPU.
constexpr double short_work = 2e7;

/// Any GPU takes this many, so the compiler has no cause to refuse a kernel after it was accepted.
constexpr std::size_t most_certain_parameters = 512;

bool may_compile_in_background(const ParameterList& parameters) {
  const Settings& options = settings();
  return options.compile == Compile::Auto && options.cpu_max_num_threads > 1 && !options.print_ir &&
         !options.kernel_profiler && parameters.size() <= most_certain_parameters;
}

std::string stage_name(const ir::Kernel& kernel, std::size_t stage) {
  return stage == 0 ? kernel.name : kernel.name + "_parts";
}

class Extras {
 public:
  template <class T>
  void set(Extra which, T value) {
    words_[static_cast<int>(which)] = Binary::word_of(value);
  }
  std::uint64_t operator[](int position) const { return words_[position]; }

 private:
  std::array<std::uint64_t, extra_count> words_{};
};

/// One stage, with the variants of it that have been needed so far.
class StageProgram {
 public:
  StageProgram(Gpu& gpu, const ir::Stage& stage, std::string name)
      : gpu_(gpu), mapper_(stage), name_(std::move(name)) {}

  bool is_prepared(const Launch& launch) const { return find(place(launch).variant) != nullptr; }
  void prepare(const Launch& launch) { build(place(launch).variant); }

  void run(const Launch& launch) {
    const Placement placement = place(launch);
    const Build& built = build(placement.variant);
    Extras extras;
    extras.set(Extra::End, placement.items);
    extras.set(Extra::Segments, placement.segments);
    extras.set(Extra::SegmentLength, placement.segment_length);
    const Grid grid = shape_grid(placement, placement.items, built.binary);
    if (launch.geometry != nullptr) describe(*launch.geometry, grid, built.binary);

    if (!mapper_.contested_stores().empty()) {
      run_elections(built, placement, launch, extras);
    } else if (placement.segments > 1) {
      const Scratch totals(gpu_, placement.items * mapper_.scans().size() * sizeof(std::uint64_t));
      extras.set(Extra::Scratch, totals.data());
      rehearse_and_enqueue(built, grid, launch, extras);
    } else {
      enqueue(built, grid, launch, extras);
    }
  }

 private:
  struct Build {
    Build(Gpu& gpu, const std::string& name, const Source& source, Variant built_for,
          ParameterList list, const Build* earlier)
        : variant(built_for),
          parameters(std::move(list)),
          binary(gpu, name, source.text()),
          previous(earlier) {}

    Variant variant;
    ParameterList parameters;
    Binary binary;
    const Build* previous;
  };

  Placement place(const Launch& launch) const {
    return mapper_.place(launch.arguments, gpu_.traits().multiprocessors);
  }

  /// Takes no lock, so a launch never waits for another variant's compilation.
  const Build* find(Variant variant) const {
    const Build* built = newest_.load(std::memory_order_acquire);
    while (built != nullptr && built->variant != variant) built = built->previous;
    return built;
  }

  const Build& build(Variant variant) {
    if (const Build* built = find(variant)) return *built;
    refuse_inherited_driver();
    const std::scoped_lock lock(mutex_);
    if (const Build* built = find(variant)) return *built;
    Source source;
    ParameterList parameters = emit_stage(source, entry_point(name_), mapper_, variant);
    auto built = std::make_unique<Build>(gpu_, name_, source, variant, std::move(parameters),
                                         newest_.load());
    if (may_compile_in_background(built->parameters)) {
      built->binary.code().compile_in_background();
    } else {
      built->binary.code().load();
    }
    builds_.push_back(std::move(built));
    newest_.store(builds_.back().get(), std::memory_order_release);
    return *builds_.back();
  }

  static Grid shape_grid(const Placement& placement, std::int64_t items, const Binary& binary) {
    if (placement.variant.mapping == Mapping::Tile) return {items, tile_side, tile_rows};
    if (placement.team > warp_size) return {items, placement.team};
    int threads = settings().gpu_block_dim;
    if (threads == 0) {
      const std::int64_t warps = ceiling_ratio(items * placement.team, warp_size);
      threads = static_cast<int>(std::min<std::int64_t>(default_block, warps * warp_size));
    } else {
      threads = std::min(threads, binary.code().load().most_threads / warp_size * warp_size);
    }
    const int per_block = threads / placement.team;
    if (placement.variant.mapping == Mapping::Thread)
      return {ceiling_ratio(items, threads), threads};
    return {ceiling_ratio(items, per_block), placement.team, per_block};
  }

  static void describe(std::string& text, const Grid& grid, const Binary& binary) {
    text += fmt::format("{}grid {}, block {}{}, {} registers", text.empty() ? "" : "; then ",
                        grid.blocks, grid.width,
                        grid.height == 1 ? "" : fmt::format("x{}", grid.height),
                        binary.code().load().registers);
  }

  void enqueue(const Build& built, const Grid& grid, const Launch& launch,
               const Extras& extras) const {
    std::vector<std::uint64_t> words;
    words.reserve(built.parameters.size());
    for (const int position : built.parameters) {
      words.push_back(position < extra_count ? extras[position]
                                             : launch.arguments[position - extra_count]);
    }
    const Pace pace = !mapper_.contested_stores().empty() ? Pace::Now
                      : launch.work < short_work          ? Pace::Short
                                                          : Pace::Long;
    built.binary.launch(grid, std::move(words), pace);
  }

  void rehearse_and_enqueue(const Build& built, const Grid& grid, const Launch& launch,
                            Extras& extras) const {
    for (const bool rehearsal : {true, false}) {
      extras.set(Extra::Rehearsal, rehearsal);
      enqueue(built, grid, launch, extras);
    }
  }

  /// Batches run in order, so the last write still wins when it is in a later batch.
  void run_elections(const Build& built, const Placement& placement, const Launch& launch,
                     Extras& extras) {
    const std::int64_t stores = std::ssize(mapper_.contested_stores());
    const std::int64_t batch =
        std::min(placement.items,
                 ceiling_ratio(gpu_.traits().multiprocessors * ballots_per_multiprocessor, stores));
    const std::uint64_t entries =
        std::bit_ceil(static_cast<std::uint64_t>(batch * stores) * 3 / 2 + 1);
    const std::size_t bytes = entries * 2 * sizeof(std::uint64_t);
    const Gpu::Scope scope(gpu_);
    const Scratch table(gpu_, bytes);
    extras.set(Extra::Scratch, table.data());
    extras.set(Extra::LastEntry, entries - 1);
    for (std::int64_t first = 0; first < placement.items; first += batch) {
      const std::int64_t count = std::min(batch, placement.items - first);
      extras.set(Extra::First, first);
      extras.set(Extra::End, first + count);
      driver().fill(table.data(), 0, bytes, gpu_.stream());
      rehearse_and_enqueue(built, shape_grid(placement, count, built.binary), launch, extras);
    }
  }

  Gpu& gpu_;
  StageMapper mapper_;
  std::string name_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Build>> builds_;
  std::atomic<const Build*> newest_ = nullptr;
};

class CudaProgram final : public Program {
 public:
  CudaProgram(Gpu& gpu, std::shared_ptr<const ir::Kernel> kernel) : kernel_(std::move(kernel)) {
    for (std::size_t i = 0; i < kernel_->stages.size(); ++i) {
      stages_.emplace_back(gpu, kernel_->stages[i], stage_name(*kernel_, i));
    }
  }

  bool is_prepared(const Launch& launch) const override {
    return std::all_of(stages_.begin(), stages_.end(),
                       [&](const StageProgram& stage) { return stage.is_prepared(launch); });
  }

  void prepare(const Launch& launch) override {
    for (StageProgram& stage : stages_) stage.prepare(launch);
  }

  void run(const Launch& launch) override {
    for (StageProgram& stage : stages_) stage.run(launch);
  }

 private:
  std::shared_ptr<const ir::Kernel> kernel_;
  std::deque<StageProgram> stages_;
};

}  // namespace

std::int64_t CudaCompiler::reduction_parts(std::int64_t results, std::int64_t folded,
                                           bool lanes_outside) const {
  return split_reduction(
      results, folded, lanes_outside,
      gpu_ != nullptr ? gpu_->traits().multiprocessors : typical_multiprocessors);
}

std::string CudaCompiler::source(const ir::Kernel& kernel) const {
  Source text;
  for (std::size_t i = 0; i < kernel.stages.size(); ++i) {
    const StageMapper mapper(kernel.stages[i]);
    emit_stage(text, entry_point(stage_name(kernel, i)), mapper, mapper.typical());
  }
  return text.text();
}

std::unique_ptr<Program> CudaCompiler::load(std::shared_ptr<const ir::Kernel> kernel) {
  if (gpu_ == nullptr) fail<DeviceError>("cannot run {} without a GPU", kernel->name);
  return std::make_unique<CudaProgram>(*gpu_, std::move(kernel));
}

}  // namespace lazyfire::detail::cuda_backend
