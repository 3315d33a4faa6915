#include <string>
#include <utility>

#include "array/ufunc_type.h"
#include "bind/binding.h"
#include "bind/engine.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/products.h"
#include "lazyfire/views.h"

namespace lazyfire::python {
namespace {

/// The keywords that NumPy's matrix ufuncs share.
template <class Product>
Result product_in_type(Array a, Array b, const Out& out, std::optional<DType> dtype,
                       std::string_view casting_name, const Product& product) {
  const Casting casting = parse_casting(casting_name);
  const DType computed = dtype.value_or(promote_types(a.dtype(), b.dtype()));
  a = astype(std::move(a), computed, false, casting);
  b = astype(std::move(b), computed, false, casting);
  return out(product(std::move(a), std::move(b)));
}

template <Array (*product)(Array, Array)>
Result matrix_ufunc(Array a, Array b, Out out, std::optional<DType> dtype,
                    std::string_view casting) {
  return product_in_type(std::move(a), std::move(b), out, dtype, casting, product);
}

Array tensordot_over(Array a, Array b, Handle axes) {
  if (axes.is_integer()) return tensordot(std::move(a), std::move(b), axes.as<std::int64_t>());
  const std::vector<Object> pair = axes.items();
  if (pair.size() != 2) detail::fail<ValueError>("tensordot: axes {} are not a pair", axes.repr());
  return tensordot(std::move(a), std::move(b), pair[0].as<Dims>(), pair[1].as<Dims>());
}

/// One term of einsum's other form, such as `[0, ..., 1]`, in letters.
std::string sublist_letters(Handle sublist) {
  constexpr int alphabet = 26;
  std::string letters;
  for (const Object& item : sublist.items()) {
    if (item.type_name() == "ellipsis") {
      letters += "...";
      continue;
    }
    const auto label = item.as<std::int64_t>();
    if (label < 0 || label >= std::int64_t{2} * alphabet) {
      detail::fail<ValueError>("einsum: subscript {} is not in [0, {})", label, 2 * alphabet);
    }
    letters += static_cast<char>(label < alphabet ? 'A' + label : 'a' + label - alphabet);
  }
  return letters;
}

Result einsum_of(Handle arguments, Out out, std::optional<DType> dtype, Unsupported /*order*/,
                 std::string_view casting_name, Handle /*optimize*/) {
  const std::vector<Object> items = arguments.items();
  if (items.size() < 2) throw ValueError("einsum: needs subscripts and at least one operand");
  std::string subscripts;
  std::vector<Array> operands;
  if (items[0].is_string()) {
    subscripts = items[0].as<std::string>();
    for (std::size_t i = 1; i < items.size(); ++i) operands.push_back(items[i].as<Array>());
  } else {
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      operands.push_back(items[i].as<Array>());
      subscripts += (i == 0 ? "" : ",") + sublist_letters(items[i + 1]);
    }
    if (items.size() % 2 == 1) subscripts += "->" + sublist_letters(items.back());
  }
  return out(einsum(subscripts, std::move(operands), dtype, parse_casting(casting_name)));
}

}  // namespace

LAZYFIRE_BINDINGS(products, m) {
  m.def("matmul(x1, x2, /, out=None, *, dtype=None, casting='same_kind')",
        "The matrix product `x1 @ x2`.", matrix_ufunc<matmul>);
  m.def("matvec(x1, x2, /, out=None, *, dtype=None, casting='same_kind')",
        "Matrices times vectors; the other axes broadcast.", matrix_ufunc<matvec>);
  m.def("vecmat(x1, x2, /, out=None, *, dtype=None, casting='same_kind')",
        "Conjugated vectors times matrices; the other axes broadcast.", matrix_ufunc<vecmat>);
  m.def("vecdot(x1, x2, /, out=None, *, axis=-1, dtype=None, casting='same_kind')",
        "The sum of `conj(x1) * x2` along an axis.",
        [](Array a, Array b, Out out, std::int64_t axis, std::optional<DType> dtype,
           std::string_view casting) {
          return product_in_type(
              std::move(a), std::move(b), out, dtype, casting,
              [axis](Array x, Array y) { return vecdot(std::move(x), std::move(y), axis); });
        });
  for (const char* name : {"matmul", "matvec", "vecmat", "vecdot"}) {
    register_ufunc(Handle(m.get()).attribute(name));
  }
  m.def("dot(a, b, out=None)", "Sums over the last axis of `a` and the second to last of `b`.",
        [](Array a, Array b, Out out) {
          if (out && !out.is_dense()) refuse("an out that is not in C order");
          return out(dot(std::move(a), std::move(b)));
        });
  m.def("vdot(a, b, /)", "The sum of `conj(a) * b` over the flattened arrays.", vdot);
  m.def("inner(a, b, /)", "Sums products over the last axes.", inner);
  m.def("outer(a, b, out=None)", "Each element of `a` times each element of `b`.",
        [](Array a, Array b, Out out) { return out(outer(std::move(a), std::move(b))); });
  m.def("tensordot(a, b, axes=2)", "Sums products over pairs of axes.", tensordot_over);
  m.def("kron(a, b)", "The Kronecker product.", kron);
  m.def("cross(a, b, axisa=-1, axisb=-1, axisc=-1, axis=None)", "The cross product of vectors.",
        [](Array a, Array b, std::int64_t a_axis, std::int64_t b_axis, std::int64_t result_axis,
           std::optional<std::int64_t> axis) {
          a = moveaxis(std::move(a), axis.value_or(a_axis), -1);
          b = moveaxis(std::move(b), axis.value_or(b_axis), -1);
          // NumPy warns of these, and from 2.5 refuses them.
          if (a.shape().back() == 2 || b.shape().back() == 2) refuse("cross of 2-element vectors");
          return cross(std::move(a), std::move(b), -1, -1, axis.value_or(result_axis));
        });
  m.def("einsum(*operands, out=None, dtype=None, order='K', casting='safe', optimize=False)",
        "An Einstein sum. Operands are contracted in a cheap order, whatever `optimize` says.",
        einsum_of);
}

}  // namespace lazyfire::python
