// Calling a ufunc, plainly or with NumPy's keywords.

#include <cmath>

#include "core/fail.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/ufunc.h"
#include "lazyfire/views.h"
#include "ops/common/masked_write.h"
#include "ops/ufunc/row.h"

namespace lazyfire {
namespace {

using detail::fail;
using detail::Internals;
using detail::UfuncRow;

[[noreturn]] void wrong_arity(const UfuncRow& row, std::size_t given) {
  if (std::cmp_equal(given, row.nin)) fail<TypeError>("{} has two results", row.name);
  fail<TypeError>("{} takes {} input(s), not {}", row.name, row.nin, given);
}

void check_output(const UfuncRow& row, const Array& out, const Array& result, Casting casting) {
  if (out.is_scalar()) fail<TypeError>("{}: the output must be an array, not a scalar", row.name);
  if (!out.is_writeable()) fail<ValueError>("{}: output array is read-only", row.name);
  if (!can_cast(result.dtype(), out.dtype(), casting)) {
    fail<TypeError>("Cannot cast ufunc '{}' output from {} to {} with casting rule '{}'", row.name,
                    result.dtype(), out.dtype(), name(casting));
  }
  if (result.shape() != out.shape() &&
      detail::broadcast(result.shape(), out.shape()) != out.shape()) {
    fail<ValueError>("{}: the output has shape {}, but the operands broadcast to {}", row.name,
                     out.shape(), result.shape());
  }
}

void convert_inputs(const UfuncRow& row, std::vector<Array>& inputs, const UfuncOptions& options) {
  const DType dtype = options.dtype
                          ? requested_type(row, inputs.front(), inputs.back(), *options.dtype)
                          : choose_type(row, inputs.front(), inputs.back());
  const int promoted = row.operands == UfuncRow::Operands::Scaling ? 1 : row.nin;
  const bool exact_comparison = row.operands == UfuncRow::Operands::Compared &&
                                is_integer(inputs.front().dtype()) &&
                                is_integer(inputs.back().dtype());
  for (int i = 0; i < promoted; ++i) {
    if (row.operands != UfuncRow::Operands::Truth &&
        !detail::can_cast_operand(inputs[i], dtype, options.casting)) {
      fail<TypeError>("Cannot cast ufunc '{}' input {} from {} to {} with casting rule '{}'",
                      row.name, i, inputs[i].dtype(), dtype, name(options.casting));
    }
    if (!exact_comparison) detail::convert(inputs[i], dtype);
  }
}

std::vector<Array> results_of(const Ufunc& ufunc, const UfuncRow& row, std::vector<Array> inputs) {
  std::vector<Array> results;
  if (row.nout() == 1) {
    results.push_back(row.nin == 1 ? ufunc(std::move(inputs[0]))
                                   : ufunc(std::move(inputs[0]), std::move(inputs[1])));
    return results;
  }
  for (const auto& [op, result] :
       {std::pair(row.op, row.result), {row.second_op, row.second_result}}) {
    const DType dtype = result_of(result, inputs[0].dtype());
    results.push_back(row.nin == 1 ? compute(op, dtype, Array(inputs[0]))
                                   : compute(op, dtype, Array(inputs[0]), Array(inputs[1])));
  }
  return results;
}

}  // namespace

Array detail::as_mask(std::string_view operation, Array mask) {
  if (mask.dtype() != bool_ && !Internals::is_weak(mask)) {
    fail<TypeError>("{}: where must be boolean, not {}", operation, mask.dtype());
  }
  convert(mask, bool_);
  return mask;
}

std::string_view Ufunc::name() const {
  return row_->name;
}

std::vector<std::string_view> Ufunc::aliases() const {
  std::vector<std::string_view> names;
  for (const std::string_view alias : row_->aliases) {
    if (!alias.empty()) names.push_back(alias);
  }
  return names;
}

std::string_view Ufunc::summary() const {
  return row_->summary;
}

int Ufunc::nin() const {
  return row_->nin;
}

int Ufunc::nout() const {
  return row_->nout();
}

std::optional<Scalar> Ufunc::identity() const {
  switch (row_->identity) {
    case UfuncRow::Identity::Zero: return std::int64_t{0};
    case UfuncRow::Identity::One: return std::int64_t{1};
    case UfuncRow::Identity::AllBits: return std::int64_t{-1};
    case UfuncRow::Identity::False: return false;
    case UfuncRow::Identity::True: return true;
    case UfuncRow::Identity::MinusInfinity: return -HUGE_VAL;
    default: return std::nullopt;
  }
}

Array Ufunc::operator()(Array&& x) const {
  const UfuncRow& row = *row_;
  if (row.nin != 1 || row.nout() != 1) wrong_arity(row, 1);
  if (!row.computes_in(x.dtype()) || Internals::is_weak(x)) {
    return promote_and_run(row, std::move(x));
  }
  return run(row, std::move(x));
}

Array Ufunc::operator()(Array&& a, Array&& b) const {
  const UfuncRow& row = *row_;
  if (row.nin != 2 || row.nout() != 1) wrong_arity(row, 2);
  if (a.dtype() != b.dtype() || !row.computes_in(a.dtype()) ||
      (Internals::is_weak(a) && Internals::is_weak(b))) {
    return promote_and_run(row, std::move(a), std::move(b));
  }
  return run(row, std::move(a), std::move(b));
}

std::vector<Array> Ufunc::call(std::vector<Array> inputs, UfuncOptions options) const {
  const UfuncRow& row = *row_;
  if (std::cmp_not_equal(inputs.size(), row.nin)) wrong_arity(row, inputs.size());
  if (row.nout() == 1 && options.out[1]) fail<ValueError>("{} has only one output", row.name);
  if (options.where) options.where = detail::as_mask(row.name, std::move(*options.where));
  convert_inputs(row, inputs, options);
  std::vector<Array> results = results_of(*this, row, std::move(inputs));

  // Nothing is written until every output has passed its checks.
  for (int i = 0; i < row.nout(); ++i) {
    Array& result = results[i];
    const std::optional<Array>& out = options.out[i];
    if (out) {
      check_output(row, *out, result, options.casting);
      if (options.where) check_output(row, *out, *options.where, Casting::Unsafe);
      detail::convert(result, out->dtype());
    } else if (options.where) {
      result = where(*options.where, std::move(result), false);
    }
  }
  for (int i = 0; i < row.nout(); ++i) {
    std::optional<Array>& out = options.out[i];
    if (!out) continue;
    if (options.where) {
      Array mask = i + 1 == row.nout() ? std::move(*options.where) : *options.where;
      detail::write_where(*out, std::move(mask), std::move(results[i]));
    } else {
      detail::jit::assign(*out, std::move(results[i]));
    }
    results[i] = std::move(*out);
  }
  return results;
}

void detail::update(const Ufunc& ufunc, const Array& target, Array&& operand) {
  Array result = ufunc(Array(target), std::move(operand));
  check_output(*ufunc.row_, target, result, Casting::SameKind);
  detail::convert(result, target.dtype());
  detail::jit::assign(target, std::move(result));
}

std::vector<Array> Ufunc::outer(Array a, Array b, UfuncOptions options) const {
  if (nin() != 2) fail<ValueError>("outer needs a binary ufunc, and {} is unary", name());
  detail::convert(a, result_type(a));
  detail::convert(b, result_type(b));
  Dims shape = a.shape();
  for (int axis = 0; axis < b.ndim(); ++axis) shape.push_back(1);
  std::vector<Array> inputs;
  inputs.push_back(reshape(std::move(a), shape));
  inputs.push_back(std::move(b));
  return call(std::move(inputs), std::move(options));
}

const Ufunc* find_ufunc(std::string_view name) {
  for (const Ufunc& ufunc : ufuncs()) {
    if (ufunc.name() == name) return &ufunc;
    for (const std::string_view alias : ufunc.aliases()) {
      if (alias == name) return &ufunc;
    }
  }
  return nullptr;
}

}  // namespace lazyfire
