// Iterations are independent if no variable passes between them, and each touches only its own
// slab of the arrays that the nest writes. But one may still exit, and then no later one must have
// run. So they go in waves: each task saves its slabs first, and a wave in which any exits is
// undone and run again in order.
#include "loops/run/threads.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>

#include "core/layout.h"
#include "core/settings.h"
#include "jit/record/few.h"

namespace lazyfire::detail::loops {
namespace {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

// In nanoseconds. The interpreter's other threads and its signals wait for a wave.
constexpr double time_to_measure = 2e4;
constexpr double least_time_to_share = 1e5;
constexpr double time_of_a_wave = 4e6;
constexpr double longest_wave = 1e9;
constexpr double time_to_save_a_byte = 0.15;
constexpr int tasks_per_thread = 4;

struct InputArray {
  const Translation::Input* input;
  char* first;
  Layout layout;
  int itemsize;

  int owned_axis() const { return std::countr_zero(input->owned_axes); }
  bool is_owned() const { return owned_axis() < layout.rank(); }

  bool may_meet(const InputArray& other) const {
    const auto end = [](const InputArray& x) {
      return x.first + (bounds(x.layout).high + 1) * x.itemsize;
    };
    const auto start = [](const InputArray& x) {
      return x.first + bounds(x.layout).low * x.itemsize;
    };
    return std::less()(start(*this), end(other)) && std::less()(start(other), end(*this));
  }
};

// Those that have elements.
std::vector<InputArray> arrays_in(const Frame& frame) {
  std::vector<InputArray> arrays;
  for (const auto& [number, input] : frame.translation().inputs) {
    const Type& type = input.accepted[0];
    if (type.kind != Type::Kind::Array) continue;
    const std::uint64_t* words = &frame.words[input.slot + 1];
    Layout layout = layout_in(words, type.rank);
    if (layout.size() > 0)
      arrays.push_back(
          {&input, pointer_in(words[Address]), std::move(layout), itemsize(type.dtype)});
  }
  return arrays;
}

std::int64_t counter_at(const Frame& frame, std::int64_t position) {
  const Translation& translation = frame.translation();
  if (translation.counter_range == ir::none) return position;
  const std::uint64_t* range =
      &frame.words[translation.inputs.at(translation.counter_range).slot + 1];
  return static_cast<std::int64_t>(range[0] + position * range[2]);
}

// Calls `visit` with each run of bytes that these iterations may write.
void for_each_run(const Frame& frame, std::int64_t first, std::int64_t count,
                  FunctionRef<void(char*, std::int64_t)> visit) {
  for (const InputArray& array : arrays_in(frame)) {
    if (!array.input->is_written) continue;
    Layout slab = array.layout;
    const int axis = array.owned_axis();
    slab.offset = counter_at(frame, first) * slab.strides[axis];
    slab.shape[axis] = count;
    if (count > 1) slab.strides[axis] *= counter_at(frame, 1) - counter_at(frame, 0);
    slab = collapsed(permuted(slab, memory_order(slab)));
    std::int64_t run = 1;
    if (slab.rank() > 0 && slab.strides.back() == 1) {
      run = slab.shape.back();
      slab.shape.pop_back();
      slab.strides.pop_back();
    }
    jit::for_each_offset(slab, [&](std::int64_t offset) {
      visit(array.first + offset * array.itemsize, run * array.itemsize);
    });
  }
}

// Stops a task once another has exited, or once the wave has taken too long.
class WaveHost final : public Host {
 public:
  bool pause(Frame& /*frame*/) noexcept override {
    if (Nanoseconds(Clock::now() - start_).count() > longest_wave) has_failed = true;
    return !has_failed;
  }
  bool call(Frame& /*frame*/, const Translation::Foreign& /*work*/) noexcept override {
    return false;
  }
  void collect(Frame& /*frame*/) noexcept override {}

  std::atomic<bool> has_failed = false;

 private:
  Clock::time_point start_ = Clock::now();
};

}  // namespace

bool Crew::may_share(const Frame& frame, std::int64_t first, std::int64_t end) {
  const Translation& translation = frame.translation();
  if (!translation.carries_nothing || translation.needs_interpreter ||
      settings().cpu_max_num_threads < 2 || end - first < 2) {
    return false;
  }
  const std::vector<InputArray> arrays = arrays_in(frame);
  return std::ranges::all_of(arrays, [&](const InputArray& array) {
    if (!array.input->is_written) return true;
    const auto is_inside = [&](std::int64_t position) {
      const std::int64_t index = counter_at(frame, position);
      return index >= 0 && index < array.layout.shape[array.owned_axis()];
    };
    const auto meets = [&](const InputArray& other) {
      return &other != &array && array.may_meet(other);
    };
    return array.is_owned() && is_inside(first) && is_inside(end - 1) &&
           has_distinct_elements(array.layout) && std::ranges::none_of(arrays, meets);
  });
}

bool Crew::try_wave(const NestProgram& program, Frame& frame, Host& host, std::int64_t first,
                    std::int64_t count) {
  const std::int64_t tasks = std::min<std::int64_t>(
      count, std::int64_t{tasks_per_thread} * settings().cpu_max_num_threads);
  while (std::ssize(tasks_) < tasks)
    tasks_.push_back({std::make_unique<Frame>(frame.translation()), {}});
  const auto start_of = [&](std::int64_t task) {
    return first + task * (count / tasks) + std::min(task, count % tasks);
  };
  const auto for_each_own_run = [&](std::int64_t task,
                                    FunctionRef<void(char*, std::int64_t)> visit) {
    for_each_run(frame, start_of(task), start_of(task + 1) - start_of(task), visit);
  };
  WaveHost wave;
  program.share(tasks, [&](std::int64_t number) {
    Task& task = tasks_[number];
    task.has_begun = false;
    if (wave.has_failed) return;
    try {
      task.backup.clear();
      for_each_own_run(number, [&](char* run, std::int64_t bytes) {
        task.backup.insert(task.backup.end(), run, run + bytes);
      });
    } catch (const std::bad_alloc&) {
      wave.has_failed = true;
      return;
    }
    task.has_begun = true;
    task.frame->words = frame.words;
    task.frame->reset();
    if (task.frame->run(program, wave, start_of(number), start_of(number + 1)) != ir::none) {
      wave.has_failed = true;
    }
  });
  for (std::int64_t number = 0; number < tasks; ++number) {
    Task& task = tasks_[number];
    if (!wave.has_failed) {
      host.collect(*task.frame);
      frame.work += task.frame->work;
    } else if (task.has_begun) {
      const char* saved = task.backup.data();
      for_each_own_run(number, [&](char* run, std::int64_t bytes) {
        std::memcpy(run, std::exchange(saved, saved + bytes), bytes);
      });
    }
  }
  return !wave.has_failed;
}

int Crew::run(const NestProgram& program, Frame& frame, Host& host, std::int64_t first,
              std::int64_t& end) {
  constexpr double most_saved_bytes = 4 << 20;  // for each thread
  has_shared_ = false;
  const std::int64_t threads = settings().cpu_max_num_threads;
  const std::int64_t grain = settings().cpu_block_dim;
  double pace = 0;  // of one iteration on one thread
  for (std::int64_t count = 1; grain == 0; count *= 2) {
    const std::int64_t stop = first + std::min(count, end - first);
    const Clock::time_point start = Clock::now();
    const int exit = frame.run(program, host, std::exchange(first, stop), stop);
    if (exit != ir::none || stop == end) return exit;
    const double time = Nanoseconds(Clock::now() - start).count();
    pace = time / static_cast<double>(count);
    if (time >= time_to_measure) break;
  }
  double bytes = 1;
  for_each_run(frame, first, 1,
               [&](char* /*run*/, std::int64_t run) { bytes += static_cast<double>(run); });
  const auto repays = [&] {
    return grain > 0 || (pace > 2 * bytes * time_to_save_a_byte &&
                         pace * static_cast<double>(end - first) >= least_time_to_share);
  };
  while (end - first > 1 && repays()) {
    const double each = grain > 0 ? static_cast<double>(grain)
                                  : std::min(time_of_a_wave / pace, most_saved_bytes / bytes);
    const std::int64_t count =
        std::min(end - first, threads * std::max<std::int64_t>(1, static_cast<std::int64_t>(each)));
    const std::int64_t work = frame.work;
    host.collect(frame);
    frame.reset();
    frame.work = work;
    const Clock::time_point start = Clock::now();
    if (!try_wave(program, frame, host, first, count)) break;
    has_shared_ = true;
    first += count;
    pace = Nanoseconds(Clock::now() - start).count() * static_cast<double>(threads) /
           static_cast<double>(count);
    if (!host.pause(frame)) end = first;
  }
  for (Task& task : tasks_) task.backup = std::vector<char>();
  return frame.run(program, host, first, end);
}

}  // namespace lazyfire::detail::loops
