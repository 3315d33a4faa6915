#include "backend/cpu/tasks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "backend/cpu/address_space.h"
#include "backend/cpu/codegen/tiles.h"
#include "backend/cpu/ordered_work.h"
#include "backend/cpu/thread_pool.h"
#include "core/embedding.h"
#include "core/settings.h"
#include "lazyfire/dims.h"

namespace lazyfire::detail::cpu_backend {
namespace {

// Waking a worker takes about as long as this much work, a few microseconds.
constexpr double least_work_per_task = 1e5;
// With less than this, moving the data between the cores' caches costs more than a second one
// saves.
constexpr double least_shared_work = 5e5;
// A few tasks for each thread even out their speeds...
constexpr int tasks_per_thread = 8;
// ...and no task is so long that an interrupt has to wait for it, even on the data that make
// an operation like `fmod` a hundred times slower than its estimate.
constexpr double most_work_per_task = 2.5e7;
constexpr auto poll_interval = std::chrono::milliseconds(50);

// A task starts at a multiple of this along a vector loop, so that only the last has a tail.
constexpr std::int64_t vector_alignment = 64;
constexpr std::int64_t least_lanes_per_task = 16;

using Ranges = std::array<std::int64_t, PrefixWords + std::size_t{4} * max_rank>;

std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

class StageRun {
 public:
  StageRun(const ir::Stage& stage, const StageCode& code, const Launch& launch)
      : stage_(stage), code_(code), launch_(launch) {}

  void run(double work) {
    const std::int64_t wanted = wanted_tasks(work);
    if (work >= least_work_per_task && code_.function != nullptr)
      tiling_ = Tiling(stage_, launch_.arguments);
    if (wanted > 1) divide(wanted);
    if (launch_.geometry != nullptr && launch_.geometry->empty()) {
      *launch_.geometry = fmt::format(
          "threads {}, grain {}{}", std::min<std::int64_t>(thread_count(), tasks_),
          divide_up(iterations(), tasks_), code_.function == nullptr ? ", interpreted" : "");
    }
    if (code_.is_stoppable && try_run_while_polling()) return;
    if (tasks_ == 1) return run_task(0);
    const bool polls = launch_.interruptible && host_hooks.interrupt_requested != nullptr &&
                       work > most_work_per_task;
    if (!polls) return parallel_for(tasks_, [&](std::int64_t task) { run_task(task); });

    const auto launcher = std::this_thread::get_id();
    auto next_poll = std::chrono::steady_clock::now() + poll_interval;
    parallel_for(tasks_, [&](std::int64_t task) {
      if (std::this_thread::get_id() == launcher && std::chrono::steady_clock::now() >= next_poll) {
        if (host_hooks.interrupt_requested()) throw Interrupted();
        next_poll = std::chrono::steady_clock::now() + poll_interval;
      }
      run_task(task);
    });
  }

 private:
  // Only the launching thread can see an interrupt, so another takes its place in the pool.
  bool try_run_while_polling() {
    std::mutex mutex;
    std::condition_variable finished;
    bool is_finished = false;
    std::exception_ptr error;
    const auto run_tasks = [&] {
      try {
        parallel_for(tasks_, [&](std::int64_t task) {
          if (stop_.load(std::memory_order_relaxed)) throw Interrupted();
          run_task(task);
        });
      } catch (const std::exception&) {
        error = std::current_exception();
      }
      const std::lock_guard lock(mutex);
      is_finished = true;
      finished.notify_one();
    };
    if (!has_room_for_a_thread()) return false;
    std::thread deputy;
    try {
      deputy = std::thread(run_tasks);
    } catch (const std::system_error&) {
      return false;
    }
    const auto has_finished = [&] {
      std::unique_lock lock(mutex);
      return finished.wait_for(lock, poll_interval, [&] { return is_finished; });
    };
    while (!stop_ && !has_finished()) stop_ = host_hooks.interrupt_requested();
    deputy.join();
    if (stop_) throw Interrupted();
    if (error) std::rethrow_exception(error);
    return true;
  }

  std::int64_t argument(int slot) const {
    return static_cast<std::int64_t>(launch_.arguments[slot]);
  }
  std::int64_t extent(int loop) const { return argument(stage_.loops[loop].extent); }

  // Of the parallel loops, and of the loop whose parts they run over.
  std::int64_t iterations() const {
    std::int64_t count = 1;
    for (int loop = 1; loop < std::ssize(stage_.loops); ++loop) {
      if (loop <= stage_.parallel) count *= extent(loop);
      if (stage_.loops[loop].chunk != ir::none) count *= argument(stage_.loops[loop].chunk);
    }
    return count;
  }

  std::int64_t wanted_tasks(double work) const {
    if (stage_.parallel == 0 || stage_.scatters) return 1;
    if (const std::int64_t grain = settings().cpu_block_dim; grain > 0) {
      return divide_up(iterations(), std::min(grain, iterations()));
    }
    if (work < least_shared_work) return 1;
    const int threads = thread_count();
    const double balanced = threads == 1 ? 1 : threads * tasks_per_thread;
    const auto tasks = static_cast<std::int64_t>(
        std::max(std::min(balanced, work / least_work_per_task), work / most_work_per_task));
    return tasks > threads ? tasks / threads * threads : tasks;
  }

  // Each task takes one iteration of the loops above `divided_loop_`, and a piece of that one.
  void divide(std::int64_t wanted) {
    std::int64_t above = 1;
    divided_loop_ = 1;
    const int rows = tiling_.row_loop();
    if (rows != 0 && extent(rows) < wanted * least_lanes_per_task) whole_loop_ = rows;
    for (; divided_loop_ < stage_.parallel; ++divided_loop_) {
      if (divided_loop_ == whole_loop_) continue;
      if (divided_loop_ == rows || above * extent(divided_loop_) >= wanted) break;
      above *= extent(divided_loop_);
    }
    piece_ = divide_up(extent(divided_loop_), divide_up(wanted, above));
    const bool has_lanes =
        divided_loop_ == stage_.parallel &&
        (stage_.lanes_outside || std::ssize(stage_.blocks) == stage_.parallel + 1);
    if ((has_lanes || divided_loop_ == tiling_.row_loop()) && settings().cpu_block_dim == 0) {
      const std::int64_t unit = piece_ > vector_alignment ? vector_alignment : least_lanes_per_task;
      piece_ = divide_up(piece_, unit) * unit;
    }
    tasks_ = above * divide_up(extent(divided_loop_), piece_);
  }

  void run_task(std::int64_t task) const {
    Ranges words;  // NOLINT(*-member-init): only the parallel loops' entries are read
    std::int64_t* const ranges = &words[PrefixWords];
    ranges[StopFlag] = reinterpret_cast<std::intptr_t>(&stop_);
    ranges[PageMask] = ranges[PageOwner] = 0;
    for (int loop = stage_.parallel; loop > 0; --loop) {
      std::int64_t begin = 0;
      std::int64_t end = extent(loop);
      if (loop <= divided_loop_ && loop != whole_loop_) {
        const std::int64_t piece = loop == divided_loop_ ? piece_ : 1;
        const std::int64_t pieces = divide_up(end, piece);
        begin = task % pieces * piece;
        end = std::min(end, begin + piece);
        task /= pieces;
      }
      ranges[2 * loop - 2] = begin;
      ranges[2 * loop - 1] = end;
    }
    if (tiling_.row_loop() != 0) return tiling_.run(code_.function, ranges);
    code_.run(launch_.arguments.data(), ranges);
  }

  const ir::Stage& stage_;
  const StageCode& code_;
  const Launch& launch_;
  std::int64_t tasks_ = 1;
  int divided_loop_ = 0;
  int whole_loop_ = 0;  ///< the rows of tiles, if they are too few to share out
  std::int64_t piece_ = 1;
  Tiling tiling_;
  std::atomic<bool> stop_ = false;
};

}  // namespace

bool needs_stoppable_code(const ir::Stage& stage, const Launch& launch) {
  // The estimate of a task can be ten times too low, so this is some tenths of a second.
  constexpr double most_work_unstoppable = 4e8;
  if (launch.work <= most_work_unstoppable || !launch.interruptible ||
      host_hooks.interrupt_requested == nullptr) {
    return false;
  }
  double pieces = 1;
  for (int loop = 1; loop <= stage.parallel && !stage.scatters; ++loop) {
    pieces *= static_cast<double>(launch.arguments[stage.loops[loop].extent]);
  }
  if (stage.lanes_outside) pieces /= least_lanes_per_task;
  return launch.work > most_work_unstoppable * pieces;
}

void run_stage(const ir::Stage& stage, const StageCode& code, const Launch& launch, double work) {
  if (work >= least_work_per_task && !code.is_stoppable &&
      try_sharing_ordered(stage, code, launch)) {
    return;
  }
  StageRun(stage, code, launch).run(work);
}

}  // namespace lazyfire::detail::cpu_backend
