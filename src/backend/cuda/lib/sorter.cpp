#include "backend/cuda/lib/sorter.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/cuda/codegen/mapping.h"
#include "backend/cuda/lib/selection.h"

namespace lazyfire::detail::cuda_backend {
namespace {

// In a merge of two sorted runs, an element's place is its own position plus its rank in the other
// run, with ties going to the left run. That gives each element a thread, and keeps the sort
// stable.

/// Elements per block, as in the kernels below.
constexpr int sort_tile = 1024;

/// Sorts each piece of `span` elements of a row, a power of two. A block holds one piece or
/// several.
constexpr FixedKernel sort_pieces{"sort_pieces",
                                  R"(extern "C" __global__ void __launch_bounds__(1024) $(
    const T* keys, T* sorted, i64* order, i64 rows, i64 length, i32 span) {
  __shared__ T tile[1024];
  const i64 pieces = (length + span - 1) / span;
  const i64 piece = (i64)blockIdx.x * (blockDim.x / span) + threadIdx.x / span;
  const i64 row = piece / pieces, start = piece % pieces * span;
  const i32 count = row >= rows ? 0 : length - start < span ? (i32)(length - start) : span;
  const i32 origin = threadIdx.x % span, base = threadIdx.x - origin;
  const bool live = origin < count;
  const T key = live ? keys[row * length + start + origin] : 0;
  i32 at = origin;
  for (i32 run = 1; run < span; run *= 2) {
    if (live) tile[base + at] = key;
    __syncthreads();
    if (live) {
      const bool right = (at & run) != 0;
      const i32 pair = at & -(2 * run), other = right ? pair : pair + run;
      i32 low = other, high = other + run < count ? other + run : count;
      while (low < high) {
        const i32 middle = (low + high) / 2;
        const T seen = tile[base + middle];
        if (seen < key || (right && seen == key)) low = middle + 1; else high = middle;
      }
      at = pair + (at & (run - 1)) + low - other;
    }
    __syncthreads();
  }
  if (!live) return;
  sorted[row * length + start + at] = key;
  if (order) order[row * length + start + at] = start + origin;
})"};

/// For each tile of a merge's output, how many elements before it come from the left run.
constexpr FixedKernel split_runs{"split_runs", R"(extern "C" __global__ void $(
    const T* keys, i64* splits, i64 rows, i64 length, i64 run) {
  const i64 tiles = (length + 1023) / 1024, tile = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (tile >= rows * tiles) return;
  const i64 start = tile % tiles * 1024, before = start % (2 * run), pair = start - before;
  const i64 left_count = length - pair < run ? length - pair : run;
  const i64 right_count = length - pair < 2 * run ? length - pair - left_count : run;
  const T* runs = keys + tile / tiles * length + pair;
  i64 low = before > right_count ? before - right_count : 0;
  i64 high = before < left_count ? before : left_count;
  while (low < high) {
    const i64 middle = (low + high) / 2;
    if (runs[middle] <= runs[left_count + before - middle - 1]) low = middle + 1; else high = middle;
  }
  splits[tile] = low;
})"};

constexpr FixedKernel merge_runs{"merge_runs",
                                 R"(extern "C" __global__ void __launch_bounds__(1024) $(
    const T* keys, const i64* order, T* merged, i64* merged_order, const i64* splits, i64 length,
    i64 run) {
  __shared__ T tile[1024];
  const i64 tiles = (length + 1023) / 1024, row_start = blockIdx.x / tiles * length;
  const i64 start = blockIdx.x % tiles * 1024, before = start % (2 * run), pair = start - before;
  const i64 left_count = length - pair < run ? length - pair : run;
  const i32 count = length - start < 1024 ? (i32)(length - start) : 1024;
  const bool ends_pair = start + count == length || before + count == 2 * run;
  const i64 split = splits[blockIdx.x];
  const i32 from_left = (i32)((ends_pair ? left_count : splits[blockIdx.x + 1]) - split);
  const i32 at = threadIdx.x;
  const bool right = at >= from_left;
  const i64 source = row_start + pair + at + (right ? left_count + before - split - from_left : split);
  const T key = at < count ? keys[source] : 0;
  tile[at] = key;
  __syncthreads();
  if (at >= count) return;
  i32 low = right ? 0 : from_left, high = right ? from_left : count;
  while (low < high) {
    const i32 middle = (low + high) / 2;
    if (tile[middle] < key || (right && tile[middle] == key)) low = middle + 1; else high = middle;
  }
  const i64 target = row_start + start + at + low - from_left;
  merged[target] = key;
  if (order) merged_order[target] = order[source];
})"};

constexpr FixedKernel search_sorted{"search_sorted", R"(__device__ bool precedes(T a, T b) {
  return a < b || (b != b && a == a);
}

extern "C" __global__ void $(
    const T* sorted, i64 length, const T* needles, i64 count, bool right, i64* positions) {
  const i64 i = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const T needle = needles[i];
  i64 low = 0, high = length;
  while (low < high) {
    const i64 middle = (low + high) / 2;
    const T seen = sorted[middle];
    if (right ? !precedes(needle, seen) : precedes(seen, needle)) low = middle + 1; else high = middle;
  }
  positions[i] = low;
})"};

/// A warp per segment of the mask. A first launch only counts; the second adds up the counts of the
/// segments before its own, and writes from there on.
constexpr FixedKernel compact_mask{"compact_mask", R"(extern "C" __global__ void $(
    const T* mask, i64 length, i64 segment_length, i64* counts, i64* positions, i64 room) {
  const i64 segment = (i64)blockIdx.x * blockDim.y + threadIdx.y, start = segment * segment_length;
  if (start >= length) return;
  const i64 end = length - start < segment_length ? length : start + segment_length;
  i64 found = 0;
  if (positions) {
    for (i64 earlier = threadIdx.x; earlier < segment; earlier += 32) found += counts[earlier];
    for (i32 distance = 16; distance > 0; distance /= 2) {
      found += __shfl_xor_sync(~0u, found, distance, 32);
    }
  }
  for (i64 next = start; next < end; next += 128) {
    u32 flags = 0;
    #pragma unroll
    for (i32 k = 0; k < 4; ++k) {
      const i64 i = next + 32 * k + threadIdx.x;
      if (i < end && mask[i] != 0) flags |= 1u << k;
    }
    #pragma unroll
    for (i32 k = 0; k < 4; ++k) {
      const u32 votes = __ballot_sync(~0u, flags >> k & 1);
      const i64 place = found + __popc(votes & ((1u << threadIdx.x) - 1));
      if ((flags >> k & 1) && place < room) positions[place] = next + 32 * k + threadIdx.x;
      found += __popc(votes);
    }
  }
  if (!positions && threadIdx.x == 0) counts[segment] = found;
})"};

/// Stable. It sorts whole rows, whatever ranks are asked for.
void merge_sort(Gpu& gpu, FixedKernels& kernels, const Call& call) {
  const Rows rows(call.operands[0]);
  void* const keys = call.data(0);
  auto* const order = call.operands.size() > 1 ? call.data<std::int64_t>(1) : nullptr;
  const std::int64_t length = rows.length;
  const std::int64_t tiles = rows.count * ceiling_ratio(length, sort_tile);
  int merges = 0;
  while ((std::int64_t{sort_tile} << merges) < length) ++merges;

  const std::int64_t spare_count = merges == 0 ? 0 : rows.count * length;
  const Scratch spare_keys(gpu, spare_count * itemsize(rows.dtype));
  const Scratch spare_order(gpu, order == nullptr ? 0 : spare_count * sizeof *order);
  const Scratch splits(gpu, merges == 0 ? 0 : tiles * sizeof(std::int64_t));
  // Compiling can fail too, so it comes before the keys are moved.
  const Binary* const split = merges == 0 ? nullptr : &kernels.get(split_runs, rows.dtype);
  const Binary* const merge = merges == 0 ? nullptr : &kernels.get(merge_runs, rows.dtype);

  // Merges go back and forth between two buffers, and the last has to end in the caller's.
  std::pair<void*, std::int64_t*> current(keys, order);
  std::pair<void*, std::int64_t*> other(spare_keys.data(), spare_order.data<std::int64_t>());
  if (merges % 2 != 0) std::swap(current, other);

  const auto span = static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::min<std::int64_t>(length, sort_tile))));
  const std::int64_t needed = ceiling_ratio(tiles * span, warp_size) * warp_size;
  const int threads =
      std::max(span, static_cast<int>(std::min<std::int64_t>(needed, default_block)));
  kernels.get(sort_pieces, rows.dtype)({ceiling_ratio(tiles, threads / span), threads}, keys,
                                       current.first, current.second, rows.count, length, span);

  for (std::int64_t run = sort_tile; run < length; run *= 2) {
    (*split)(grid_for(tiles), current.first, splits.data(), rows.count, length, run);
    (*merge)({tiles, sort_tile}, current.first, current.second, other.first, other.second,
             splits.data(), length, run);
    std::swap(current, other);
  }
}

void partition_keys(Gpu& gpu, FixedKernels& kernels, const Call& call) {
  if (!try_selection(gpu, kernels, call)) merge_sort(gpu, kernels, call);
}

void search_keys(Gpu& /*gpu*/, FixedKernels& kernels, const Call& call) {
  const Call::Operand& sorted = call.operands[0];
  const std::int64_t count = call.operands[1].shape.product();
  kernels.get(search_sorted, sorted.dtype)(grid_for(count), sorted.data, sorted.shape.product(),
                                           call.data(1), count, call.attributes[0], call.data(2));
}

void find_nonzero(Gpu& gpu, FixedKernels& kernels, const Call& call) {
  const void* const mask = call.data(0);
  const std::int64_t length = call.operands[0].shape.product();
  constexpr std::int64_t shortest_segment = 1024;
  constexpr int warps_per_block = default_block / warp_size;
  const std::int64_t most_segments = std::int64_t{gpu.traits().multiprocessors} * 32;
  const std::int64_t segment_length =
      ceiling_ratio(length, most_segments * shortest_segment) * shortest_segment;
  const std::int64_t segments = ceiling_ratio(length, segment_length);
  const Grid grid{ceiling_ratio(segments, warps_per_block), warp_size, warps_per_block};
  const Binary& compact = kernels.get(compact_mask, uint8);
  const Scratch counts(gpu, segments == 1 ? 0 : segments * sizeof(std::int64_t));
  if (segments > 1) compact(grid, mask, length, segment_length, counts.data(), 0, 0);
  compact(grid, mask, length, segment_length, counts.data(), call.data(1),
          call.operands[1].shape.product());
}

}  // namespace

RoutineTable sorting_routines(Gpu& gpu, FixedKernels& kernels) {
  const auto here = [&](auto routine) {
    return std::bind_front(routine, std::ref(gpu), std::ref(kernels));
  };
  return {{Routine::Sort, here(merge_sort)},    {Routine::Partition, here(partition_keys)},
          {Routine::Argsort, here(merge_sort)}, {Routine::Argpartition, here(partition_keys)},
          {Routine::Search, here(search_keys)}, {Routine::Nonzero, here(find_nonzero)}};
}

}  // namespace lazyfire::detail::cuda_backend
