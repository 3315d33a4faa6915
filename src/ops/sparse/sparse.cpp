#include "lazyfire/sparse.h"

#include <mutex>
#include <utility>

#include "core/fail.h"
#include "jit/record/calls.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/runtime.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"

namespace lazyfire::sparse {

using namespace detail;

namespace {

void require_indices(std::string_view what, const Array& list) {
  if (list.ndim() != 1 || (!is_integer(list.dtype()) && list.size() > 0)) {
    fail<ValueError>("csr_array: {} must be a vector of integers, not {} of shape {}", what,
                     list.dtype(), list.shape());
  }
}

void require_values(const Array& data, std::int64_t count) {
  if (data.shape() != Dims{count} || data.dtype() == float16) {
    fail<ValueError>("csr_array: {} indices cannot have {} values of shape {}", count, data.dtype(),
                     data.shape());
  }
}

void require_matrix_shape(const Dims& shape) {
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0) {
    fail<ValueError>("csr_array: {} is not the shape of a matrix", shape);
  }
}

/// `given`, once the indices are known to be below it, or else the least extent that they need.
std::int64_t extent_for(std::string_view what, const Array& indices,
                        std::optional<std::int64_t> given) {
  if (indices.size() == 0) {
    if (!given) fail<ValueError>("csr_array: a matrix without entries needs a shape");
    return *given;
  }
  const Array wide = as(indices, int64);
  const auto ends = stack({min(wide), max(wide)}).to_vector<std::int64_t>();
  if (ends[0] < 0 || ends[1] >= given.value_or(INT64_MAX)) {
    fail<ValueError>("csr_array: {} index {} is out of range{}", what, ends[ends[0] < 0 ? 0 : 1],
                     given ? fmt::format(" for {} {}s", *given, what) : "");
  }
  return given.value_or(ends[1] + 1);
}

std::optional<std::int64_t> extent_in(const std::optional<Dims>& shape, int axis) {
  return shape ? std::optional((*shape)[axis]) : std::nullopt;
}

/// The row of each entry.
Array rows_of(const Array& indptr) {
  return repeat(arange(indptr.size() - 1, int64, indptr.device()),
                between(indptr, 0, 1) - between(indptr, 0, 0, -1));
}

/// From the rows of the entries, which ascend.
Array starts_of(Array rows, std::int64_t count) {
  Array all = arange(count + 1, rows.dtype(), rows.device());
  return searchsorted(std::move(rows), std::move(all));
}

/// `target[rows] += values`, along its first axis, with repeated rows adding up.
void add_to_rows(const Array& target, Array rows, Array values) {
  if (values.size() == 0) return;
  Array offsets = framed(as(std::move(rows), int64) * target.strides()[0], 0, target.ndim() - 1);
  jit::scatter(narrowed(target, 0, {0, 1}), std::move(offsets), std::move(values),
               target.dtype() == bool_ ? Op::Or : Op::Add);
}

void require_product(const Dims& a, const Array& b) {
  if (b.ndim() < 1 || b.ndim() > 2 || b.shape()[0] != a[1]) {
    fail<ValueError>("matmul: dimension mismatch between a sparse {} and a dense {}", a, b.shape());
  }
}

/// The libraries take floats, and no more entries than a matrix has places.
bool suits_routine(const Array& data, const Dims& shape, const Array& b) {
  return is_inexact(promote_types(data.dtype(), b.dtype())) && data.size() > 0 && b.size() > 0 &&
         shape[0] > 0 && (data.size() - 1) / shape[0] < shape[1];
}

DType product_type(const Array& data, const Array& b) {
  const DType dtype = promote_types(data.dtype(), b.dtype());
  return dtype == float16 ? float32 : dtype;
}

Array call_product(Array data, Array indices, Array indptr, Array b, bool at_once) {
  const DType dtype = product_type(data, b);
  const bool is_vector = b.ndim() == 1;
  const Dims shape{indptr.size() - 1, is_vector ? 1 : b.shape()[1]};
  const Call call{Routine::SparseProduct, {}, static_cast<double>(data.size() * shape[1])};
  std::array inputs{std::move(indptr), std::move(indices), as(std::move(data), dtype),
                    framed(as(std::move(b), dtype), 0, is_vector ? 1 : 0)};
  Array result = std::move(jit::call_routine(call, inputs, {{shape, dtype}}, at_once)[0]);
  return is_vector ? flattened(std::move(result)) : std::move(result);
}

}  // namespace

struct CsrArray::Pattern {
  /// The indices are valid. The handles are the only ones, and read-only, so they stay so.
  Pattern(Array its_indices, Array its_indptr, Dims its_shape) : shape(std::move(its_shape)) {
    const bool is_small = std::max({shape[0], shape[1], its_indices.size()}) < INT32_MAX;
    indices = jit::copy(as(std::move(its_indices), is_small ? int32 : int64));
    indptr = jit::copy(as(std::move(its_indptr), indices.dtype()));
    eval(indices, indptr);
    Internals::mark_read_only(indices);
    Internals::mark_read_only(indptr);
  }

  struct Turned {
    std::shared_ptr<Pattern> pattern;
    Array order;  ///< where each of its entries is among ours
  };

  Array indices;
  Array indptr;
  Dims shape;
  std::mutex mutex;  // never held during a computation, which may wait for other threads
  std::shared_ptr<const Turned> turned;
};

CsrArray::CsrArray(std::shared_ptr<Pattern> pattern, Array data)
    : pattern_(std::move(pattern)), data_(std::move(data)) {}

CsrArray::CsrArray(Array data, Array indices, Array indptr, const std::optional<Dims>& shape) {
  require_indices("indices", indices);
  require_indices("indptr", indptr);
  require_values(data, indices.size());
  if (shape) require_matrix_shape(*shape);
  const std::int64_t rows =
      extent_in(shape, 0).value_or(std::max<std::int64_t>(indptr.size() - 1, 0));
  if (indptr.size() - 1 != rows) {
    fail<ValueError>("csr_array: indptr has {} entries for {} rows", indptr.size(), rows);
  }
  // The checks are made on copies, which nobody else can change.
  indptr = jit::copy(asarray(std::move(indptr), int64, data.device()));
  const auto first = indptr(0).item<std::int64_t>();
  const auto count = indptr(-1).item<std::int64_t>();
  if (first != 0 || count > data.size() ||
      any(between(indptr, 0, 1) < between(indptr, 0, 0, -1)).item<bool>()) {
    fail<ValueError>(
        "csr_array: indptr must ascend from 0 to at most {}, but it goes from {} to {}{}",
        data.size(), first, count,
        first != 0 || count > data.size() ? "" : " and falls in between");
  }
  indices = jit::copy(to_device(between(indices, 0, 0, count), data.device()));
  const std::int64_t columns = extent_for("column", indices, extent_in(shape, 1));
  pattern_ = std::make_shared<Pattern>(std::move(indices), std::move(indptr), Dims{rows, columns});
  data_ = between(data, 0, 0, count);
}

CsrArray CsrArray::from_triplets(Array data, Array rows, Array columns,
                                 const std::optional<Dims>& shape) {
  require_indices("the rows", rows);
  require_indices("the columns", columns);
  require_values(data, rows.size());
  require_values(data, columns.size());
  if (shape) require_matrix_shape(*shape);
  rows = jit::copy(asarray(std::move(rows), int64, data.device()));
  columns = jit::copy(asarray(std::move(columns), int64, data.device()));
  const Dims extents{extent_for("row", rows, extent_in(shape, 0)),
                     extent_for("column", columns, extent_in(shape, 1))};
  if (data.size() > 1) {
    const bool has_one_key = extents[0] <= INT64_MAX / extents[1];
    const Array order =
        has_one_key ? argsort(rows * extents[1] + columns) : lexsort({columns, rows});
    for (Array* list : {&data, &rows, &columns}) *list = pick(std::move(*list), order);
    const auto changes = [](const Array& list) {
      return between(list, 0, 1) != between(list, 0, 0, -1);
    };
    const Array is_new =
        concatenate({ones({1}, bool_, data.device()), changes(rows) | changes(columns)});
    const Array kept = flatnonzero(is_new);
    if (kept.size() < data.size()) {
      const Array sums = zeros(kept.shape(), data.dtype(), data.device());
      add_to_rows(sums, cumsum(is_new, 0, int64) - 1, std::exchange(data, sums));
      for (Array* list : {&rows, &columns}) *list = pick(std::move(*list), kept);
    }
  }
  Array indptr = starts_of(std::move(rows), extents[0]);
  return {std::make_shared<Pattern>(std::move(columns), std::move(indptr), extents),
          jit::copy(std::move(data))};
}

CsrArray CsrArray::from_dense(Array matrix) {
  require_matrix_shape(matrix.shape());
  const Dims shape = matrix.shape();
  std::vector<Array> places = nonzero(matrix);
  Array data = getitem(std::exchange(matrix, {}), {places[0], places[1]});
  require_values(data, data.size());
  eval(data);
  return {std::make_shared<Pattern>(std::move(places[1]), starts_of(std::move(places[0]), shape[0]),
                                    shape),
          std::move(data)};
}

const Array& CsrArray::indices() const {
  return pattern_->indices;
}

const Array& CsrArray::indptr() const {
  return pattern_->indptr;
}

const Dims& CsrArray::shape() const {
  return pattern_->shape;
}

CsrArray CsrArray::with_data(Array data) const {
  require_values(data, nnz());
  return {pattern_, to_device(std::move(data), device())};
}

CsrArray CsrArray::transpose() const {
  std::unique_lock lock(pattern_->mutex);
  std::shared_ptr<const Pattern::Turned> turned = pattern_->turned;
  lock.unlock();
  if (turned == nullptr) {
    const Array order = argsort(indices());
    turned = std::make_shared<Pattern::Turned>(
        std::make_shared<Pattern>(pick(rows_of(indptr()), order),
                                  starts_of(pick(indices(), order), shape()[1]),
                                  Dims{shape()[1], shape()[0]}),
        order);
    lock.lock();
    if (pattern_->turned == nullptr) pattern_->turned = turned;
    lock.unlock();
  }
  return {turned->pattern, pick(data_, turned->order)};
}

Array CsrArray::to_dense() const {
  Array dense = zeros(shape(), dtype(), device());
  add_to_rows(flattened(dense), rows_of(indptr()) * shape()[1] + indices(), data_);
  return dense;
}

Array matmul(const CsrArray& a, Array b) {
  require_product(a.shape(), b);
  if (suits_routine(a.data(), a.shape(), b)) {
    return call_product(a.data(), a.indices(), a.indptr(), std::move(b), false);
  }
  const DType dtype = product_type(a.data(), b);
  Dims shape = b.shape();
  shape[0] = a.shape()[0];
  Array result = zeros(shape, dtype, a.device());
  Array terms = framed(as(a.data(), dtype), 0, b.ndim() - 1);
  add_to_rows(result, rows_of(a.indptr()),
              std::move(terms) * take(as(std::move(b), dtype), a.indices(), 0));
  return result;
}

Array matmul(Array a, const CsrArray& b) {
  if (a.ndim() < 1 || a.ndim() > 2 || a.shape().back() != b.shape()[0]) {
    fail<ValueError>("matmul: dimension mismatch between a dense {} and a sparse {}", a.shape(),
                     b.shape());
  }
  return transpose(matmul(b.transpose(), transpose(std::move(a))));
}

Array matmul(Array data, Array indices, Array indptr, const Dims& shape, Array b) {
  require_matrix_shape(shape);
  require_product(shape, b);
  const bool is_plain = (indices.dtype() == int32 || indices.dtype() == int64) &&
                        indptr.dtype() == indices.dtype() && indptr.shape() == Dims{shape[0] + 1} &&
                        data.ndim() == 1 && indices.shape() == data.shape();
  if (is_plain && b.device().is_cpu() && suits_routine(data, shape, b)) {
    return call_product(std::move(data), std::move(indices), std::move(indptr), std::move(b), true);
  }
  const CsrArray a(to_device(std::move(data), b.device()), std::move(indices), std::move(indptr),
                   shape);
  return matmul(a, std::move(b));
}

CsrArray multiply(const CsrArray& a, Array factors) {
  if (factors.ndim() == 0) return a.with_data(a.data() * std::move(factors));
  const Array all = broadcast_to(std::move(factors), a.shape());
  return a.with_data(a.data() * getitem(all, {rows_of(a.indptr()), a.indices()}));
}

}  // namespace lazyfire::sparse
