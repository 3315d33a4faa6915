#include "backend/cpu/ordered_work.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "backend/cpu/interpreter/primitives.h"
#include "backend/cpu/lanes.h"
#include "backend/cpu/thread_pool.h"
#include "jit/ir/expand/folds.h"

namespace lazyfire::detail::cpu_backend {
namespace {

using Words = std::vector<std::uint64_t>;

// `totals[i] = combine(totals[i], others[i])`, or with `others[0]` for all.
void fold_into(Op combine, DType dtype, char* totals, const char* others, bool one_for_all,
               std::int64_t count) {
  constexpr std::int64_t block = 256;
  const interpreter::Primitive primitive = interpreter::find_primitive(combine, dtype, dtype);
  const std::int64_t size = itemsize(dtype);
  alignas(64) char left[8 * block] = {};
  alignas(64) char right[8 * block] = {};
  for (int i = 0; one_for_all && i < interpreter::group; ++i)
    std::memcpy(right + i * size, others, size);
  for (std::int64_t first = 0; first < count; first += block) {
    const std::int64_t bytes = std::min(block, count - first) * size;
    alignas(64) char result[8 * block];
    std::memcpy(left, totals + first * size, bytes);
    if (!one_for_all) std::memcpy(right, others + first * size, bytes);
    primitive(result, left, right, right, one_for_all ? 1 : 7, block / interpreter::group);
    std::memcpy(totals + first * size, result, bytes);
  }
}

class Scatter {
 public:
  Scatter(const ir::Stage& stage, const StageCode& code, const Launch& launch)
      : stage_(stage), code_(code), launch_(launch), ranges_(PrefixWords) {
    for (int loop = 1; loop <= stage.parallel; ++loop) {
      ranges_.insert(ranges_.end(),
                     {0, static_cast<std::int64_t>(launch.arguments[stage.loops[loop].extent])});
      iterations_ *= ranges_.back();
    }
    for (const ir::Instruction& store : stage.code) {
      if (store.op != Op::Store) continue;
      (store.operands[1] != ir::none ? store_ : other_store_) = &store;
    }
  }

  bool try_run() const { return stage_.parallel > 0 && (try_own_tables() || try_own_pages()); }

 private:
  // Each part folds its share of the iterations into a table of its own.
  bool try_own_tables() const {
    constexpr std::int64_t least_iterations_per_part = 1 << 15;
    constexpr std::int64_t most_float_parts = 16;
    constexpr std::size_t largest_table = 1 << 20;
    const Op combine = store_->combine;
    const DType dtype = store_->dtype;
    const bool is_exact = is_integer(dtype);
    if (combine == Op::Copy || !(is_exact || launch_.may_reorder) ||
        launch_.target.size() > largest_table ||
        reinterpret_cast<std::uintptr_t>(launch_.target.data()) % itemsize(dtype) != 0) {
      return false;
    }
    const std::int64_t size = itemsize(dtype);
    const std::int64_t cells = std::ssize(launch_.target) / size;
    const std::int64_t rows = ranges_[PrefixWords + 1];
    const std::int64_t parts =
        std::min({is_exact ? thread_count() : most_float_parts, rows,
                  iterations_ / std::max(least_iterations_per_part, 8 * cells)});
    if (parts < 2) return false;
    const std::int64_t stride = (cells * size + 255) / 128 * 128;
    const auto tables = std::make_unique_for_overwrite<char[]>(parts * stride);
    const Scalar neutral = ir::plain_fold(combine, dtype).start[0];
    std::vector<Words> arguments(parts, Words(launch_.arguments.begin(), launch_.arguments.end()));
    std::vector ranges(parts, ranges_);
    parallel_for(parts, [&](std::int64_t part) {
      char* const table = &tables[part * stride];
      for (std::int64_t cell = 0; cell < cells; ++cell) {
        std::memcpy(table + cell * size, words_of(neutral), size);
      }
      for (const ir::Instruction& store : stage_.code) {
        if (store.op != Op::Store || store.operands[1] == ir::none) continue;
        const int base = stage_.accesses[store.access].base;
        arguments[part][base] = launch_.arguments[base] + reinterpret_cast<std::uintptr_t>(table) -
                                reinterpret_cast<std::uintptr_t>(launch_.target.data());
      }
      ranges[part][PrefixWords] = rows * part / parts;
      ranges[part][PrefixWords + 1] = rows * (part + 1) / parts;
      code_.run(arguments[part].data(), &ranges[part][PrefixWords]);
    });
    for (std::int64_t part = 0; part < parts; ++part) {
      fold_into(combine, dtype, launch_.target.data(), &tables[part * stride], false, cells);
    }
    return true;
  }

  // Every thread goes through all the iterations, and writes only to its own pages. That divides
  // the time spent waiting for memory, which is nearly all of it if the target is large.
  bool try_own_pages() const {
    constexpr std::size_t least_target = 4 << 20;
    constexpr double most_work_per_iteration = 64;
    constexpr unsigned most_owners = 8;
    const auto owners = std::bit_floor(std::min<unsigned>(thread_count(), most_owners));
    if (owners < 2 || launch_.target.size() < least_target || code_.function == nullptr ||
        other_store_ != nullptr || scatters_runs(stage_) ||
        launch_.work > most_work_per_iteration * static_cast<double>(iterations_)) {
      return false;
    }
    std::vector ranges(owners, ranges_);
    parallel_for(owners, [&](std::int64_t owner) {
      std::int64_t* const own = &ranges[owner][PrefixWords];
      own[PageMask] = owners - 1;
      own[PageOwner] = owner;
      code_.run(launch_.arguments.data(), own);
    });
    return true;
  }

  const ir::Stage& stage_;
  const StageCode& code_;
  const Launch& launch_;
  std::vector<std::int64_t> ranges_;
  std::int64_t iterations_ = 1;
  const ir::Instruction* store_ = nullptr;
  const ir::Instruction* other_store_ = nullptr;
};

// Threads scan neighbouring pieces from scratch, and each then folds in the total of all before it
// while its piece is still in its cache.
bool try_scan_in_pieces(const ir::Stage& stage, const StageCode& code, const Launch& launch) {
  constexpr std::int64_t piece = 1 << 15;
  const auto scan = std::ranges::find(stage.code, Op::Scan, &ir::Instruction::op);
  const std::int64_t threads = thread_count();
  if (stage.loops.size() != 2 || scan == stage.code.end() || is_inexact(scan->dtype) ||
      threads < 2) {
    return false;
  }
  const auto store = std::ranges::find_if(stage.code, [&](const ir::Instruction& instruction) {
    return instruction.op == Op::Store && instruction.operands[0] == scan - stage.code.begin();
  });
  const auto length = static_cast<std::int64_t>(launch.arguments[stage.loops[1].extent]);
  if (store == stage.code.end() || length < 4 * piece) return false;
  const std::int64_t size = itemsize(scan->dtype);
  char* const results =
      reinterpret_cast<char*>(launch.arguments[stage.accesses[store->access].base]) +
      store->immediate * size;
  std::vector<Words> arguments(threads, Words(launch.arguments.begin(), launch.arguments.end()));
  Words carries(threads);
  const auto scan_piece = [&](Words& words, std::int64_t first) {
    words[stage.loops[1].extent] = std::min(piece, length - first);
    for (const ir::Instruction& instruction : stage.code) {
      if (instruction.access == ir::none) continue;
      const ir::Access& access = stage.accesses[instruction.access];
      if (access.terms.empty()) continue;
      const ir::Term& term = access.terms[0];
      const std::uint64_t stride = term.factor * (term.slot == ir::none ? 1 : words[term.slot]);
      const int unit = instruction.op == Op::Iota ? 1 : itemsize(instruction.dtype);
      words[access.base] = launch.arguments[access.base] + first * stride * unit;
    }
    code.run(words.data(), nullptr);
  };
  const auto bytes_of = [](std::uint64_t& word) { return reinterpret_cast<char*>(&word); };
  std::uint64_t carry = words_of(ir::plain_fold(scan->combine, scan->dtype).start[0])[0];
  for (std::int64_t start = 0; start < length; start += threads * piece) {
    const std::int64_t pieces = std::min(threads, (length - start + piece - 1) / piece);
    const auto end_of = [&](std::int64_t i) { return std::min(length, start + (i + 1) * piece); };
    parallel_for(pieces, [&](std::int64_t i) { scan_piece(arguments[i], start + i * piece); });
    for (std::int64_t i = 0; i < pieces; ++i) {
      carries[i] = carry;
      fold_into(scan->combine, scan->dtype, bytes_of(carry), results + (end_of(i) - 1) * size,
                false, 1);
    }
    parallel_for(pieces, [&](std::int64_t i) {
      const std::int64_t first = start + i * piece;
      fold_into(scan->combine, scan->dtype, results + first * size, bytes_of(carries[i]), true,
                end_of(i) - first);
    });
  }
  return true;
}

}  // namespace

bool try_sharing_ordered(const ir::Stage& stage, const StageCode& code, const Launch& launch) {
  return stage.scatters ? Scatter(stage, code, launch).try_run()
                        : try_scan_in_pieces(stage, code, launch);
}

}  // namespace lazyfire::detail::cpu_backend
