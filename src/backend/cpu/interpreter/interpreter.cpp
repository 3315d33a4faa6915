#include "backend/cpu/interpreter/interpreter.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/cpu/math_library.h"

namespace lazyfire::detail::cpu_backend {
namespace interpreter {
namespace {

// Calls `body` with a zero of the unsigned type that has `size` bytes.
template <class Body>
[[gnu::always_inline]] inline void with_size(int size, const Body& body) {
  if (size == 8) return body(std::uint64_t{});
  if (size == 4) return body(std::uint32_t{});
  if (size == 2) return body(std::uint16_t{});
  body(std::uint8_t{});
}

template <class T>
T read(const char* address, std::ptrdiff_t index = 0) {
  T value;
  std::memcpy(&value, address + index * std::ptrdiff_t{sizeof value}, sizeof value);
  return value;
}

template <class T>
void write(char* address, std::ptrdiff_t index, T value) {
  std::memcpy(address + index * std::ptrdiff_t{sizeof value}, &value, sizeof value);
}

void copy_one(char* to, const char* from, int size) {
  with_size(size, [&]<class T>(T) { write(to, 0, read<T>(from)); });
}

// A vector is passed in a register only by code that is compiled for its width. A function of one
// argument ignores the second.
#define LAZYFIRE_VECTOR_CALLER(name, bytes, attributes)                           \
  attributes void name(void* function, char* out, const char* a, const char* b) { \
    using Vector [[gnu::vector_size(bytes)]] = double;                            \
    Vector x;                                                                     \
    Vector y;                                                                     \
    std::memcpy(&x, a, bytes);                                                    \
    std::memcpy(&y, b, bytes);                                                    \
    x = reinterpret_cast<Vector (*)(Vector, Vector)>(function)(x, y);             \
    std::memcpy(out, &x, bytes);                                                  \
  }
LAZYFIRE_VECTOR_CALLER(call_on_16_bytes, 16, )
#ifdef __x86_64__
LAZYFIRE_VECTOR_CALLER(call_on_32_bytes, 32, [[gnu::target("avx2")]])
LAZYFIRE_VECTOR_CALLER(call_on_64_bytes, 64, [[gnu::target("avx512f")]])
#endif
#undef LAZYFIRE_VECTOR_CALLER

void call_on_vector(int bytes, void* function, char* out, const char* a, const char* b) {
#ifdef __x86_64__
  if (bytes == 64) return call_on_64_bytes(function, out, a, b);
  if (bytes == 32) return call_on_32_bytes(function, out, a, b);
#endif
  if (bytes == 16) call_on_16_bytes(function, out, a, b);
}

// This thread's registers and counters, which no run expects anything of.
char* workspace(std::size_t bytes) {
  struct alignas(64) Line {
    char bytes[64];
  };
  thread_local std::vector<Line> lines;
  if (lines.size() * sizeof(Line) < bytes) lines.resize(bytes / sizeof(Line) + 1);
  return reinterpret_cast<char*>(lines.data());
}

class Run {
 public:
  Run(const ir::Stage& stage, const Steps& steps, int run_length, const std::uint64_t* arguments,
      const std::int64_t* ranges)
      : stage_(stage),
        steps_(steps),
        run_length_(run_length),
        arguments_(reinterpret_cast<const std::int64_t*>(arguments)),
        ranges_(ranges),
        memory_(workspace(steps.bytes + 8 * (stage.loops.size() + steps.accumulators.size()))),
        variables_(reinterpret_cast<std::int64_t*>(memory_ + steps.bytes)),
        left_in_run_(variables_ + stage.loops.size()) {}

  void run_list(std::int64_t list, int lanes) {
    const int groups = (lanes + group - 1) / group;
    for (const Step& step : steps_.lists[list].steps) {
      if (step.kind != Step::Kind::Compute) {
        run_step(step, lanes);
        continue;
      }
      step.primitive(at(step.out), at(step.operands[0]), at(step.operands[1]), at(step.operands[2]),
                     step.varying, step.out.varies ? groups : 1);
    }
  }

 private:
  // Elements in memory, or numbers, counted from `base`.
  struct Strip {
    std::int64_t base;
    std::int64_t first;
    std::int64_t stride;

    char* address(std::int64_t lane, int size) const {
      return reinterpret_cast<char*>(base + (first + lane * stride) * size);
    }
  };

  char* at(const Register& place) const { return memory_ + place.offset; }
  char* at(const Register& place, std::ptrdiff_t lane) const {
    return at(place) + (place.varies ? lane * place.size : 0);
  }

  void fill(const Register& place, std::uint64_t bits, int from = 0, int to = group) const {
    char* const start = at(place);
    with_size(place.size, [&]<class T>(T) {
      for (int lane = from; lane < to; ++lane) write(start, lane, static_cast<T>(bits));
    });
  }

  void spread(const Register& place, const char* value) const {
    with_size(place.size, [&]<class T>(T) { fill(place, read<T>(value)); });
  }

  // Lanes `first` to `first + count` of `from` become the first of `to`.
  void move(const Register& to, const Register& from, int first, int count) const {
    if (count == 1) return copy_one(at(to), at(from, first), to.size);
    if (from.varies) {
      std::memcpy(at(to), at(from, first), std::size_t{to.size} * count);
    } else {
      with_size(to.size, [&]<class T>(T) { fill(to, read<T>(at(from)), 0, count); });
    }
  }

  void run_step(const Step& step, int lanes) {
    using Kind = Step::Kind;
    switch (step.kind) {
      case Kind::Compute: return;
      case Kind::Library: return call_library(step, step.out.varies ? lanes : group);
      case Kind::FullRange: return mend(step, step.out.varies ? lanes : group);
      case Kind::Constant: return fill(step.out, step.number);
      case Kind::Argument: return fill(step.out, arguments_[step.number]);
      case Kind::Iota: return count(step, step.out.varies ? lanes : group);
      case Kind::Load: return load(step, lanes);
      case Kind::Store: return store(step, lanes);
      case Kind::Scatter: return scatter(steps_.lists[step.number], lanes);
      case Kind::Fold: return fold(step, lanes);
      case Kind::Scan: return scan(step, lanes);
      case Kind::Finish: return finish(step, lanes);
      case Kind::Reset: return reset(step.number, lanes);
      case Kind::Loop: return loop(step.number, lanes);
    }
  }

  void loop(std::int64_t body, int lanes) {
    const int index = steps_.lists[body].loop;
    const ir::Loop& loop = stage_.loops[index];
    std::int64_t begin = 0;
    std::int64_t end = arguments_[loop.extent];
    if (index <= stage_.parallel) {
      begin = ranges_[2 * index - 2];
      end = ranges_[2 * index - 1];
    } else if (loop.chunk != ir::none) {
      begin = variables_[1] * arguments_[loop.chunk];
      end = std::min(end, begin + arguments_[loop.chunk]);
    }
    std::int64_t& variable = variables_[index];
    if (!steps_.lists[body].has_lanes) {
      for (variable = begin; variable < end; ++variable) run_list(body, lanes);
      return;
    }
    lane_loop_ = index;
    for (variable = begin; variable < end; variable += most_lanes) {
      run_list(body, static_cast<int>(std::min<std::int64_t>(end - variable, most_lanes)));
    }
    lane_loop_ = ir::none;
  }

  Strip locate(const Step& step) const {
    const ir::Access& access = stage_.accesses[step.instruction->access];
    Strip strip{arguments_[access.base], step.instruction->immediate, 0};
    for (const ir::Term& term : access.terms) {
      const std::int64_t stride = term.factor * (term.slot == ir::none ? 1 : arguments_[term.slot]);
      strip.first += stride * variables_[term.loop];
      if (term.loop == lane_loop_) strip.stride = stride;
    }
    return strip;
  }

  void count(const Step& step, int lanes) const {
    const Strip strip = locate(step);
    char* const out = at(step.out);
    with_size(step.out.size, [&]<class T>(T) {
      for (int lane = 0; lane < lanes; ++lane) {
        write(out, lane, static_cast<T>(strip.base + strip.first + lane * strip.stride));
      }
    });
  }

  void load(const Step& step, int lanes) const {
    const Strip strip = locate(step);
    const Register& displacement = step.operands[0];
    char* const out = at(step.out);
    if (!step.out.varies) lanes = 1;
    with_size(step.out.size, [&]<class T>(T zero) {
      // Leftovers in the last group could be subnormal, and slow.
      std::memset(out + (lanes - 1) / group * sizeof(T[group]), 0, sizeof(T[group]));
      const char* const first = strip.address(0, sizeof zero);
      if (displacement.size > 0) {
        for (int lane = 0; lane < lanes; ++lane) {
          write(out, lane,
                read<T>(first, lane * strip.stride + read<std::int64_t>(at(displacement, lane))));
        }
      } else if (strip.stride == 1) {
        std::memcpy(out, first, lanes * sizeof zero);
      } else {
        for (int lane = 0; lane < lanes; ++lane)
          write(out, lane, read<T>(first, lane * strip.stride));
      }
    });
    if (step.instruction->dtype == bool_) {
      for (int lane = 0; lane < lanes; ++lane) out[lane] = out[lane] != 0 ? 1 : 0;
    }
    if (!step.out.varies) spread(step.out, out);
  }

  void store(const Step& step, int lanes) const {
    const Strip strip = locate(step);
    const Register& value = step.operands[0];
    char* const first = strip.address(0, value.size);
    const char* const values = at(value);
    if (strip.stride == 1 && value.varies) {
      std::memcpy(first, values, std::size_t{value.size} * lanes);
      return;
    }
    const int step_in_register = value.varies ? 1 : 0;
    with_size(value.size, [&]<class T>(T) {
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        write(first, lane * strip.stride, read<T>(values, lane * step_in_register));
      }
    });
  }

  void scatter(const List& stores, int lanes) {
    for (int lane = 0; lane < lanes; ++lane) {
      for (const Step& store : stores.steps) {
        const int size = store.operands[0].size;
        char* const target = locate(store).address(lane, size) +
                             read<std::int64_t>(at(store.operands[1], lane)) * size;
        const char* value = at(store.operands[0], lane);
        if (store.number != ir::none) {
          const FoldState& state = steps_.accumulators[store.number].first;
          copy_one(at(state.fields[0]), target, size);
          if (store.instruction->dtype == bool_) *at(state.fields[0]) = *target != 0 ? 1 : 0;
          copy_one(at(state.other[0]), value, size);
          run_list(state.merge, 1);
          value = at(state.fields[0]);
        }
        copy_one(target, value, size);
      }
    }
  }

  void call_library(const Step& step, int lanes) const {
    const auto& [a, b, otherwise, mask] = step.operands;
    const int bytes = host_target().vector_bytes;
    const int width = bytes / step.out.size;
    if (mask.size > 0) {
      std::memcpy(at(step.out), at(otherwise), std::size_t{step.out.size} * lanes);
      if (std::memchr(at(mask), 1, lanes) == nullptr) return;
    }
    for (int first = 0; first < lanes; first += width) {
      call_on_vector(bytes, step.function, at(step.out) + std::ptrdiff_t{first} * step.out.size,
                     at(a, first), at(b, first));
    }
    for (int lane = 0; lane < lanes && mask.size > 0; ++lane) {
      if (*at(mask, lane) == 0) copy_one(at(step.out, lane), at(otherwise, lane), step.out.size);
    }
  }

  void mend(const Step& step, int lanes) const {
    const auto& [a, b, otherwise, mask] = step.operands;
    std::memcpy(at(step.out), at(otherwise), std::size_t{step.out.size} * lanes);
    if (std::memchr(at(mask), 1, mask.varies ? lanes : 1) == nullptr) return;
    for (int lane = 0; lane < lanes; ++lane) {
      if (*at(mask, lane) == 0) continue;
      const char* const x = at(a, lane);
      const char* const y = at(b, lane);
      if (step.out.size == 8) {
        write(at(step.out), lane, full_range(step.number, read<double>(x), read<double>(y)));
      } else {
        write(at(step.out), lane,
              static_cast<float>(full_range(step.number, read<float>(x), read<float>(y))));
      }
    }
  }

  void reset(std::int64_t id, int lanes) {
    const Running& running = steps_.accumulators[id];
    if (running.width > 0) lanes = running.width;
    run_list(running.first.reset, lanes);
    if (running.carry != ir::none) run_list(running.last.reset, lanes);
    left_in_run_[id] = run_length_;
  }

  void fold(const Step& step, int lanes) {
    const Running& running = steps_.accumulators[step.number];
    const FoldState& state = running.first;
    const int width = running.width > 0 ? running.width : lanes;
    for (int first = 0; first < lanes; first += width) {
      const int live = std::min(width, lanes - first);
      for (std::size_t i = 0; i < state.incoming.size(); ++i) {
        move(state.incoming[i], step.operands[i], first, live);
      }
      if (live < width) fill(state.incoming[0], state.neutral, live, width);
      run_list(state.take, width);
      if (running.carry == ir::none || --left_in_run_[step.number] > 0) continue;
      run_list(running.carry, width);
      left_in_run_[step.number] = run_length_;
    }
  }

  void scan(const Step& step, int lanes) {
    const Running& running = steps_.accumulators[step.number];
    const FoldState& state = running.first;
    if (running.width == 0) {
      move(state.other[0], step.operands[0], 0, lanes);
      run_list(state.merge, lanes);
      return move(step.out, state.fields[0], 0, lanes);
    }
    for (int lane = 0; lane < lanes; ++lane) {
      move(state.other[0], step.operands[0], lane, 1);
      run_list(state.merge, 1);
      copy_one(at(step.out, lane), at(state.fields[0]), step.out.size);
    }
    if (!step.out.varies) spread(step.out, at(step.out));
  }

  void finish(const Step& step, int lanes) {
    const Running& running = steps_.accumulators[step.number];
    const FoldState& state = running.last;
    if (running.carry != ir::none)
      run_list(running.carry, running.width > 0 ? running.width : lanes);
    for (int half = running.width / 2; half > 0; half /= 2) {
      for (std::size_t i = 0; i < state.fields.size(); ++i) {
        move(state.other[i], state.fields[i], half, half);
      }
      run_list(state.merge, half);
    }
    run_list(running.result_list, running.width > 0 ? 1 : lanes);
    if (running.width > 0) return spread(step.out, at(running.result));
    move(step.out, running.result, 0, lanes);
  }

  const ir::Stage& stage_;
  const Steps& steps_;
  const int run_length_;
  const std::int64_t* const arguments_;
  const std::int64_t* const ranges_;
  char* const memory_;
  std::int64_t* const variables_;    // by loop; the first lane's where there are lanes
  std::int64_t* const left_in_run_;  // by accumulator
  int lane_loop_ = ir::none;
};

}  // namespace
}  // namespace interpreter

void Interpreter::run(const std::uint64_t* arguments, const std::int64_t* ranges) const {
  interpreter::Run run(stage_, steps_, run_length_, arguments, ranges);
  run.run_list(0, 1);
  run.run_list(1, 1);
}

double Interpreter::time_of(int list, double lanes, const std::uint64_t* arguments) const {
  using Kind = interpreter::Step::Kind;
  double total = 0;
  for (const interpreter::Step& step : steps_.lists[list].steps) {
    switch (step.kind) {
      case Kind::Loop: {
        const interpreter::List& body = steps_.lists[step.number];
        const ir::Loop& loop = stage_.loops[body.loop];
        const auto extent =
            static_cast<double>(arguments[loop.chunk != ir::none ? loop.chunk : loop.extent]);
        const double turns = body.has_lanes ? std::ceil(extent / interpreter::most_lanes) : extent;
        total += turns * time_of(static_cast<int>(step.number),
                                 body.has_lanes ? extent / turns : lanes, arguments);
        break;
      }
      case Kind::Library: total += 30 + 3 * lanes; break;
      case Kind::Scatter:
      case Kind::Scan: total += 15 * lanes; break;
      case Kind::Fold:
        total += 20 + lanes * (steps_.accumulators[step.number].width == 1 ? 15 : 1.5);
        break;
      case Kind::Finish: total += 150; break;
      case Kind::Compute: total += 5 + 0.25 * lanes; break;
      default: total += 15 + 0.5 * lanes;
    }
  }
  return total;
}

}  // namespace lazyfire::detail::cpu_backend
