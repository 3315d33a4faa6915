// Elements, views, gathers and scatters.
#include <algorithm>

#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {
namespace {

Word element_address(const Item& array, const Word& position) {
  return array.words[Address] + position * itemsize(array.type.dtype);
}

}  // namespace

Lowering::Subscript Lowering::subscript(const Syntax& syntax) {
  const auto bound = [&](const Syntax& part) -> std::optional<Word> {
    if (part.kind == Form::Nothing) return std::nullopt;
    return word_of(evaluate(part), [&](const Item& number) { return as_integer(number); });
  };
  const bool is_tuple = syntax.kind == Form::Tuple;
  Subscript indices;
  for (const Syntax& part : is_tuple ? std::span(syntax.children) : std::span(&syntax, 1)) {
    if (part.kind == Form::Slice) {
      indices.push_back({Index::Kind::Slice, bound(part[0]), bound(part[1]), bound(part[2])});
      continue;
    }
    if (part.kind == Form::Ellipsis) {
      indices.push_back({Index::Kind::Ellipsis});
      continue;
    }
    const Value value = evaluate(part);
    const Item& first = value.cases[0];
    const bool spreads =
        !is_tuple && value.cases.size() == 1 && first.is(Kind::Tuple) && !first.type.is_list;
    for (const Value& item : spreads ? first.items : Values{value}) {
      const auto integer = [&](const Item& number) { return as_integer(number); };
      add_index(item.cases.size() == 1 ? item.cases[0] : python_number(word_of(item, integer)),
                indices);
    }
    if ((spreads || is_tuple) && indices.size() == 1) indices[0].is_in_tuple = true;
  }
  return indices;
}

void Lowering::add_index(const Item& item, Subscript& indices) {
  if (item.is(Kind::Nothing)) return indices.push_back({Index::Kind::NewAxis});
  if (!item.is_array()) {
    return indices.push_back({.kind = Index::Kind::Integer,
                              .start = as_integer(item),
                              .is_counter = item.from.is_counter});
  }
  if (item.type.rank != 1 || !is_integer(item.type.dtype))
    decline("it indexes by {}", describe(item));
  indices.push_back({.kind = Index::Kind::Positions, .positions = in_memory(item)});
}

Word Lowering::wrapped(const Word& index, const Word& extent) {
  const char* const reason = "an index is out of range";
  if (!index.known || !extent.known) {
    return code_.define({.kind = Step::Index, .body = code_.capture([&] { exit(reason); })},
                        {index, extent});
  }
  Word position = select(index < 0, index + extent, index);
  check((0 <= position) & (position < extent), reason);
  return position;
}

// Narrows an axis, and gives the position of what is now its first element.
void Lowering::take_slice(const Index& slice, Word& first, Word& extent, Word& stride) {
  constexpr std::int64_t longest_step = std::int64_t{1} << 30;
  const Word step = slice.step.value_or(code_.constant(std::int64_t{1}));
  const bool is_backward = step.known && step.known->as<std::int64_t>() < 0;
  const Word size = is_backward ? apply(Op::Negative, step) : step;
  check((0 < size) & (size < longest_step), "a slice's step is not positive");
  const Word lowest = code_.constant(std::int64_t{is_backward ? -1 : 0});
  const Word highest = extent + lowest;
  const auto clamped = [&](const std::optional<Word>& bound, const Word& otherwise) {
    if (!bound) return otherwise;
    return select(*bound < 0, apply(Op::Maximum, *bound + extent, lowest),
                  apply(Op::Minimum, *bound, highest));
  };
  const Word start = clamped(slice.start, is_backward ? highest : lowest);
  const Word stop = clamped(slice.stop, is_backward ? lowest : highest);
  extent = apply(Op::Maximum, is_backward ? start - stop : stop - start, 0);
  if (!size.known || size.known->as<std::int64_t>() != 1) {
    extent = apply(Op::FloorDivide, extent + size - 1, size);
  }
  first = select(extent == 0, 0, start);
  if (slice.step) stride = select(extent == 0, stride, stride * step);
}

// An array of positions counts as a whole axis here. The result may have no axes.
Item Lowering::view(const Item& array, const Subscript& indices) {
  using enum Index::Kind;
  const auto count_of = [&](Index::Kind kind) {
    return std::ranges::count(indices, kind, &Index::kind);
  };
  const auto left_whole =
      array.type.rank - (std::ssize(indices) - count_of(NewAxis) - count_of(Ellipsis));
  if (left_whole < 0 || count_of(Ellipsis) > 1) decline("it has too many indices");
  Item result{.type = array.type, .from = array.from};
  std::vector<Word> extents;
  std::vector<Word> strides;
  Word offset = code_.constant(std::int64_t{0});
  unsigned owned_axes = 0;
  int axis = 0;
  const auto keep = [&](std::int64_t count) {
    for (; count > 0; --count, ++axis) {
      extents.push_back(array.extent(axis));
      strides.push_back(array.stride(axis));
    }
  };
  for (const Index& index : indices) {
    if (index.kind == NewAxis) {
      extents.push_back(code_.constant(std::int64_t{1}));
      strides.push_back(code_.constant(std::int64_t{0}));
    } else if (index.kind == Integer) {
      offset = offset + wrapped(index.start.value(), array.extent(axis)) * array.stride(axis);
      if (index.is_counter) owned_axes |= 1U << axis;
      ++axis;
    } else {
      keep(index.kind == Ellipsis ? left_whole : 1);
      if (!index.start && !index.stop && !index.step) continue;
      Word first;
      take_slice(index, first, extents.back(), strides.back());
      offset = offset + first * array.stride(axis - 1);
    }
  }
  keep(array.type.rank - axis);
  if (std::ssize(extents) > highest_rank) decline("it makes a view with too many axes");
  result.type.rank = static_cast<int>(extents.size());
  result.words = {element_address(array, offset), array.words[Owner] & -2};
  result.words.insert(result.words.end(), extents.begin(), extents.end());
  result.words.insert(result.words.end(), strides.begin(), strides.end());
  for (auto& [input, reach] : result.from.inputs) {
    if (std::exchange(reach.is_whole, false)) reach.owned_axes = owned_axes;
  }
  return result;
}

Value Lowering::read_part(const Item& object, const Subscript& indices) {
  const auto has = [&](Index::Kind kind) {
    return std::ranges::count(indices, kind, &Index::kind);
  };
  if (object.is(Kind::Tuple) && indices.size() == 1 && has(Index::Kind::Integer) == 1 &&
      !indices[0].is_in_tuple) {
    return pick(object, wrapped(indices[0].start.value(), length_of(object)));
  }
  if (!object.is_array()) decline("it indexes {}", describe(object));
  Item part = view(in_memory(object), indices);
  const auto positions = std::ranges::find(indices, Index::Kind::Positions, &Index::kind);
  if (positions != indices.end()) {
    const bool leads = part.type.rank == 1 || (part.type.rank == 2 && positions == indices.begin());
    if (!leads || has(Index::Kind::Positions) > 1) decline("it indexes several axes by arrays");
    return gather(part, positions->positions.value());
  }
  if (part.type.rank > 0) return part;
  if (has(Index::Kind::Ellipsis) > 0) decline("it makes a 0-d array");
  return numpy_number(load(part, code_.constant(std::int64_t{0})));
}

void Lowering::write_part(const Item& object, const Subscript& indices, const Item& value) {
  if (!object.is_array()) decline("it assigns to an item of {}", describe(object));
  const Item part = view(in_memory(object), indices);
  const DType dtype = part.type.dtype;
  if (part.type.rank == 0) {
    return store(part, code_.constant(std::int64_t{0}), as_element(value, dtype));
  }
  Item source = value;
  if (value.is(Kind::Tuple)) {
    source = array_of(value, dtype, part.type.is_numpy);
  } else if (!value.is_array()) {
    source = numpy_number(as_element(value, dtype));
  }
  const auto positions = std::ranges::find(indices, Index::Kind::Positions, &Index::kind);
  if (positions == indices.end()) return write_array(part, source);
  if (part.type.rank > 1) decline("it assigns to rows by an array of positions");
  scatter(part, positions->positions.value(), source);
}

// The result is in C order.
Item Lowering::allocate(DType dtype, const std::vector<Word>& shape, bool is_numpy) {
  const auto rank = static_cast<int>(shape.size());
  Item array{{.kind = Kind::Array, .dtype = dtype, .rank = rank, .is_numpy = is_numpy},
             std::vector<Word>(Extents + 2 * rank)};
  Word size = code_.constant(std::int64_t{1});
  for (int axis = rank - 1; axis >= 0; --axis) {
    array.words[Extents + axis] = shape[axis];
    array.words[Extents + rank + axis] = size;
    size = size * apply(Op::Minimum, shape[axis], most_statement_elements + 1);
  }
  const int slot = new_slots(2);
  code_.publish(slot, size);
  serve(Translation::Allocate{dtype, slot}, "an array is large, so Python costs next to nothing");
  array.words[Address] = code_.fetch(slot);
  array.words[Owner] = code_.fetch(slot + 1);
  out_.has_array_statements = true;
  return array;
}

Item Lowering::gather(const Item& array, const Item& positions) {
  std::vector<Word> shape{positions.extent(0)};
  if (array.type.rank == 2) shape.push_back(array.extent(1));
  Item result = allocate(array.type.dtype, shape, array.type.is_numpy);
  const auto copy = [&](const Word& to, const Word& from) {
    code_.add({.kind = Step::Store, .dtype = array.type.dtype},
              {element_address(result, to), load(array, from)});
  };
  count(shape[0], [&](const Word& i) {
    const Word index = fitted(load(positions, i * positions.stride(0)), int64);
    const Word row = wrapped(index, array.extent(0)) * array.stride(0);
    if (array.type.rank == 1) return copy(i, row);
    count(shape[1], [&](const Word& j) { copy(i * shape[1] + j, row + j * array.stride(1)); });
  });
  return result;
}

// Positions and values are copied first, since the stores may change both.
void Lowering::scatter(const Item& array, const Item& positions, const Item& value) {
  const Word& length = positions.extent(0);
  const Item offsets = allocate(int64, {length}, false);
  count(length, [&](const Word& i) {
    const Word index = fitted(load(positions, i * positions.stride(0)), int64);
    code_.add({.kind = Step::Store},
              {element_address(offsets, i), wrapped(index, array.extent(0)) * array.stride(0)});
  });
  const Item values = allocate(array.type.dtype, {length}, false);
  write_array(values, value);
  count(length, [&](const Word& i) { store(array, load(offsets, i), load(values, i)); });
}

Word Lowering::load(const Item& array, const Word& position) {
  touch(array, false);
  return code_.define({.kind = Step::Load, .dtype = array.type.dtype},
                      {element_address(array, position)});
}

void Lowering::store(const Item& array, const Word& position, const Word& element) {
  if (statement_.rehearses) return;
  touch(array, true);
  code_.add({.kind = Step::Store, .dtype = element.dtype},
            {element_address(array, position), element});
}

void Lowering::touch(const Item& array, bool writes) {
  for (const auto& [number, reach] : array.from.inputs) {
    Translation::Input& input = guard(number);
    input.is_written |= writes;
    input.owned_axes &= reach.owned_axes;
  }
  statement_.has_read |= !writes;
  note_effects({.writes = writes});
}

void Lowering::note_effects(Effects effects) {
  for (const Translation::Level& level : levels_) {
    if (level.scope == ir::none) continue;
    Effects& known = effects_[level.scope];
    has_learnt_ |= effects.writes > known.writes || effects.calls_out > known.calls_out;
    known = {known.writes || effects.writes, known.calls_out || effects.calls_out};
  }
}

}  // namespace lazyfire::detail::loops
