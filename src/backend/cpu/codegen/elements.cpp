#include "backend/cpu/codegen/elements.h"

#include <algorithm>

namespace lazyfire::detail::cpu_backend {
namespace {

DType stored_type(DType dtype) {
  return dtype == bool_ ? uint8 : dtype;
}

Value from_memory(Writer& out, const Value& stored, DType dtype) {
  return dtype == bool_ ? out.compare("icmp ne", stored, {"zeroinitializer", stored.type}) : stored;
}

Value to_memory(Writer& out, const Value& value) {
  return value.type.dtype == bool_ ? out.convert("zext", value, uint8) : value;
}

Value plain_load(Writer& out, const std::string& address, Type type) {
  return out.value(type, "load {}, ptr {}, align 1", type.text(), address);
}

void plain_store(Writer& out, const std::string& address, const Value& value) {
  out.line("store {}, ptr {}, align 1", value.typed(), address);
}

Value reversed(Writer& out, const Value& value) {
  const int lanes = value.type.lanes;
  return out.shuffle(value, value, lanes, [&](int lane) { return lanes - 1 - lane; });
}

// A partial vector without a masked access is a piece for each bit of its length, the longest
// first in memory. Every row of a loop takes the same branches.
void for_each_piece(Writer& out, int lanes, const Value& live,
                    FunctionRef<void(int count, const Value& start)> move) {
  for (int count = 1; count < lanes; count *= 2) {
    const Value bit = out.binary("and", live, Writer::index(count));
    out.when(out.compare("icmp ne", bit, Writer::index(0)), [&] {
      move(count, out.binary("and", live, Writer::index(-2 * std::int64_t{count})));
    });
  }
}

// The pieces meet in a register: a whole vector could not be read back from the stack at once.
Value load_in_pieces(Writer& out, const std::string& address, Type type, const Value& live) {
  const Variable result = out.variable({"zeroinitializer", type});
  for_each_piece(out, type.lanes, live, [&](int count, const Value& start) {
    const Value piece =
        plain_load(out, advance(out, address, type.dtype, start), {type.dtype, count});
    const Value wide = count == 1 ? out.splat(piece, type.lanes)
                                  : out.shuffle(piece, piece, type.lanes,
                                                [&](int lane) { return lane < count ? lane : -1; });
    out.store(result, out.shuffle(wide, out.load(result), type.lanes, [&](int lane) {
      return lane < count ? lane : type.lanes + lane - count;
    }));
  });
  return out.load(result);
}

void store_in_pieces(Writer& out, const std::string& address, const Value& value,
                     const Value& live) {
  const DType dtype = value.type.dtype;
  const Variable staging = out.variable(value);
  for_each_piece(out, value.type.lanes, live, [&](int count, const Value& start) {
    plain_store(out, advance(out, address, dtype, start),
                plain_load(out, advance(out, staging.address, dtype, start), {dtype, count}));
  });
}

Value partial_load(Writer& out, const std::string& address, Type type, const Lanes& lanes) {
  if (itemsize(type.dtype) < out.target().narrowest_masked) {
    return load_in_pieces(out, address, type, *lanes.live);
  }
  const std::string callee = fmt::format("{} @llvm.masked.load.{}.p0", type.text(), type.suffix());
  out.declare(
      fmt::format("declare {}(ptr, i32, {}, {})", callee, lanes.mask.type.text(), type.text()));
  return out.value(type, "call {}(ptr {}, i32 1, {}, {} zeroinitializer)", callee, address,
                   lanes.mask.typed(), type.text());
}

void partial_store(Writer& out, const std::string& address, const Value& value,
                   const Lanes& lanes) {
  const Type type = value.type;
  if (!out.target().has_quick_masked_stores)
    return store_in_pieces(out, address, value, *lanes.live);
  const std::string callee = fmt::format("void @llvm.masked.store.{}.p0", type.suffix());
  out.declare(
      fmt::format("declare {}({}, ptr, i32, {})", callee, type.text(), lanes.mask.type.text()));
  out.line("call {}({}, ptr {}, i32 1, {})", callee, value.typed(), address, lanes.mask.typed());
}

Value load_one_by_one(Writer& out, const Elements& elements, Type type, const Lanes& lanes) {
  const auto load_lane = [&](const Value& lane) {
    return plain_load(out, lane_address(out, elements, lane), {type.dtype});
  };
  // A loop rather than straight code, because the last vector is not worth compiling for.
  if (lanes.live) {
    const Variable staging = out.variable({"zeroinitializer", type});
    for_each_live_lane(out, lanes, [&](const Value& lane) {
      plain_store(out, advance(out, staging.address, type.dtype, lane), load_lane(lane));
    });
    return out.load(staging);
  }
  Value result{"poison", type};
  for (int lane = 0; lane < type.lanes; ++lane) {
    result = out.insert(result, load_lane(Writer::index(lane)), lane);
  }
  return result;
}

Value load_dense_or_apart(Writer& out, const Elements& elements, Type type, const Lanes& lanes) {
  const Variable result = out.variable(type);
  out.either(
      out.compare("icmp eq", elements.stride, Writer::index(1)),
      [&] { out.store(result, plain_load(out, elements.first, type)); },
      [&] { out.store(result, load_one_by_one(out, elements, type, lanes)); });
  return out.load(result);
}

Value load_stored(Writer& out, const Elements& elements, const Lanes& lanes) {
  const Type type{stored_type(elements.dtype), lanes.count};
  if (elements.may_be_packed && !elements.known_stride && !lanes.live) {
    return load_dense_or_apart(out, elements, type, lanes);
  }
  const bool is_gather = elements.displacement && elements.displacement->type.lanes > 1;
  if (is_gather || !elements.known_stride) return load_one_by_one(out, elements, type, lanes);
  const std::int64_t stride = *elements.known_stride;
  const std::string first = elements.displacement
                                ? advance(out, elements.first, type.dtype, *elements.displacement)
                                : elements.first;
  if (stride == 0) return plain_load(out, first, {type.dtype});
  if (stride == 1) {
    return lanes.live ? partial_load(out, first, type, lanes) : plain_load(out, first, type);
  }
  if (lanes.live || stride < -1 || stride > 4) return load_one_by_one(out, elements, type, lanes);
  if (stride == -1) {
    const std::string last = advance(out, first, type.dtype, Writer::index(1 - lanes.count));
    return reversed(out, plain_load(out, last, type));
  }
  // The gaps between the lanes lie inside the buffer, but what follows the last lane may not.
  const int step = static_cast<int>(stride);
  const int span = step * (lanes.count - 1) + 1;
  std::vector<Value> parts;
  for (int part = 0; part < step; ++part) {
    const Value start = Writer::index(std::min(part * lanes.count, span - lanes.count));
    parts.push_back(plain_load(out, advance(out, first, type.dtype, start), type));
  }
  const Value all = out.join(std::move(parts));
  return out.shuffle(all, all, lanes.count, [&](int lane) {
    return lane * step + (lane * step >= (step - 1) * lanes.count ? step - 1 : 0);
  });
}

}  // namespace

std::string advance(Writer& out, const std::string& address, DType dtype, const Value& elements) {
  if (elements.name == "0") return address;
  return out.define("getelementptr {}, ptr {}, {}", Type{stored_type(dtype)}.text(), address,
                    elements.typed());
}

std::string lane_address(Writer& out, const Elements& elements, const Value& lane) {
  Value offset = out.binary("mul", elements.stride, lane);
  if (elements.displacement) {
    offset = out.binary("add", offset, out.extract(*elements.displacement, lane));
  }
  return advance(out, elements.first, elements.dtype, offset);
}

void for_each_live_lane(Writer& out, const Lanes& lanes, FunctionRef<void(const Value&)> body) {
  const Value end = lanes.live.value_or(Writer::index(lanes.count));
  const Variable next = out.variable(Writer::index(0));
  out.loop_while([&] { return out.compare("icmp slt", out.load(next), end); },
                 [&] {
                   const Value lane = out.load(next);
                   body(lane);
                   out.store(next, out.binary("add", lane, Writer::index(1)));
                 });
}

Value load_elements(Writer& out, const Elements& elements, const Lanes& lanes) {
  return from_memory(out, load_stored(out, elements, lanes), elements.dtype);
}

void store_elements(Writer& out, const Elements& elements, const Lanes& lanes, const Value& value) {
  if (elements.known_stride == 0) return plain_store(out, elements.first, to_memory(out, value));
  const Value stored = out.splat(to_memory(out, value), lanes.count);
  if (elements.known_stride == 1) {
    if (lanes.live) return partial_store(out, elements.first, stored, lanes);
    return plain_store(out, elements.first, stored);
  }
  const auto store_lane = [&](const Value& lane) {
    plain_store(out, lane_address(out, elements, lane), out.extract(stored, lane));
  };
  if (lanes.live) return for_each_live_lane(out, lanes, store_lane);
  if (elements.known_stride == -1) {
    const Value back = Writer::index(1 - lanes.count);
    return plain_store(out, advance(out, elements.first, elements.dtype, back),
                       reversed(out, stored));
  }
  for (int lane = 0; lane < lanes.count; ++lane) store_lane(Writer::index(lane));
}

void stream_elements(Writer& out, const std::string& first, const Value& value, int alignment) {
  const Value stored = to_memory(out, value);
  out.line("store {}, ptr {}, align {}, !nontemporal !{{i32 1}}", stored.typed(), first, alignment);
}

Value load_field(Writer& out, const Elements& records, int lanes, int fields, int field) {
  const Value all = plain_load(out, records.first, {stored_type(records.dtype), lanes * fields});
  const Value picked =
      out.shuffle(all, all, lanes, [&](int lane) { return lane * fields + field; });
  return from_memory(out, picked, records.dtype);
}

void store_fields(Writer& out, const Elements& records, std::vector<Value> fields) {
  const int lanes = fields[0].type.lanes;
  const auto count = static_cast<int>(fields.size());
  for (Value& field : fields) field = to_memory(out, field);
  const Value all = out.join(std::move(fields));
  const auto pick = [&](int position) { return position % count * lanes + position / count; };
  plain_store(out, records.first, out.shuffle(all, all, lanes * count, pick));
}

}  // namespace lazyfire::detail::cpu_backend
