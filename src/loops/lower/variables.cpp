// Variables and inputs.
#include <algorithm>
#include <bit>

#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {
namespace {

constexpr std::uint64_t unbound = 1;
constexpr int tag_word = -1;

std::vector<DType> word_types(const Type& type) {
  if (type.is_number()) return {type.dtype};
  if (type.kind == Type::Kind::Range) return std::vector(3, int64);
  return std::vector(type.kind == Type::Kind::Array ? Extents + 2 * type.rank : 0, int64);
}

Provenance either_of(Provenance a, const Provenance& b) {
  a.is_counter &= b.is_counter;
  for (const auto& [input, reach] : b.inputs) {
    Provenance::Reach& joint = a.inputs.try_emplace(input, reach).first->second;
    joint.is_whole &= reach.is_whole;
    joint.owned_axes &= reach.owned_axes;
  }
  return a;
}

}  // namespace

int Lowering::tag_of(const Type& type) {
  const auto tag = static_cast<int>(std::ranges::find(out_.types, type) - out_.types.begin());
  if (tag == 64) decline("its variables have too many types");
  if (tag == std::ssize(out_.types)) out_.types.push_back(type);
  return tag;
}

int Lowering::new_slots(int count) {
  return std::exchange(out_.slot_count, out_.slot_count + count);
}

int Lowering::new_variable(bool is_published) {
  out_.variables.push_back({is_published ? new_slots(slots_per_object) : ir::none, {}});
  lore_.push_back({is_published});
  return static_cast<int>(lore_.size()) - 1;
}

int Lowering::variable_named(const std::string& name) {
  const auto [place, is_new] = out_.scopes[activation_.scope].variables.try_emplace(name);
  if (is_new) place->second = new_variable(true);
  return place->second;
}

int Lowering::hidden_variable(const Syntax& owner, int number) {
  const auto [place, is_new] = hidden_.try_emplace({activation_.scope, &owner, number});
  if (is_new) place->second = new_variable(true);
  return place->second;
}

// Python's and NumPy's numbers of one dtype share a register, so that most choices between them
// fold.
int Lowering::register_of(int variable, int tag, int word, DType dtype) {
  const bool is_number = word != tag_word && out_.types[tag].is_number();
  const int owner = is_number ? -1 - static_cast<int>(dtype) : tag;
  const auto [place, is_new] =
      registers_.try_emplace({variable, owner, word}, out_.nest.registers.size());
  if (is_new) {
    out_.nest.registers.push_back(dtype);
    out_.variable_of_register.push_back(variable);
  }
  return place->second;
}

void Lowering::set_register(int variable, int tag, int word, const Word& value) {
  const int number = register_of(variable, tag, word, value.dtype);
  code_.add({.kind = Step::Set, .dtype = value.dtype, .number = number}, {value});
}

void Lowering::learn_provenance(int variable, const Provenance& from) {
  Lore& lore = lore_[variable];
  const Provenance joint = lore.from ? either_of(*lore.from, from) : from;
  has_learnt_ |= lore.was_read && joint != lore.from;
  lore.from = joint;
}

void Lowering::set(int variable, const Value& value, bool publishes, std::size_t first) {
  const auto this_case = [&] { set_item(variable, in_memory(value.cases[first]), publishes); };
  if (first + 1 == value.cases.size()) return this_case();
  branch(value.tag == tag_of(value.cases[first].type), this_case,
         [&] { set(variable, value, publishes, first + 1); });
  require_flow();
}

void Lowering::set_item(int variable, const Item& item, bool publishes) {
  if (item.type.is_list && item.type.input == ir::none) decline("it makes a list");
  const int tag = tag_of(item.type);
  for (std::size_t i = 0; i < item.items.size(); ++i) {
    if (i == out_.variables[variable].items.size()) {
      const int part = new_variable(lore_[variable].is_published);
      out_.variables[variable].items.push_back(part);
    }
    set(out_.variables[variable].items[i], item.items[i], publishes);
  }
  out_.variables[variable].may_be_array |= item.is_array();
  const int slot = publishes ? out_.variables[variable].slot : ir::none;
  for (int word = tag_word; word < std::ssize(item.words); ++word) {
    const Word value = word == tag_word ? code_.constant(std::int64_t{tag}) : item.words[word];
    set_register(variable, word == tag_word ? 0 : tag, word, value);
    if (slot != ir::none) code_.publish(slot + 1 + word, value);
  }
  flow_.value()[variable] = TypeSet{1} << tag;
  if (tag != 0) learn_provenance(variable, item.from);
}

void Lowering::forget(int variable) {
  if (flow_) flow_->erase(variable);
  for (const int part : out_.variables[variable].items) forget(part);
}

// Leaves out the case that the variable is unbound.
Value Lowering::get(int variable) {
  const auto read = [&](int tag, int word, DType dtype) {
    const int number = register_of(variable, tag, word, dtype);
    return code_.define({.kind = Step::Get, .dtype = dtype, .number = number});
  };
  lore_[variable].was_read = true;
  Value value;
  const TypeSet types = flow_.value()[variable];
  if (!std::has_single_bit(types)) value.tag = read(0, tag_word, int64);
  for (TypeSet left = types & ~unbound; left != 0; left &= left - 1) {
    const int tag = std::countr_zero(left);
    Item item{.type = out_.types[tag], .from = lore_[variable].from.value_or(Provenance())};
    for (const DType dtype : word_types(item.type)) {
      item.words.push_back(read(tag, static_cast<int>(item.words.size()), dtype));
    }
    for (int i = 0; item.is(Kind::Tuple) && i < item.type.rank; ++i) {
      item.items.push_back(get(out_.variables[variable].items[i]));
    }
    value.cases.push_back(std::move(item));
  }
  return value;
}

Value Lowering::get_named(int variable, const std::string& name) {
  const TypeSet types = flow_.value()[variable];
  if (types == unbound) decline("`{}` has no value yet", name);
  Value value = get(variable);
  if ((types & unbound) != 0) check(value.tag != 0, fmt::format("`{}` has no value yet", name));
  flow_.value()[variable] &= ~unbound;
  return value;
}

// Nothing for a variable that the nest assigns.
std::optional<Path> Lowering::path_of(const std::string& name) {
  const Function* function = activation_.function;
  if (function == nullptr) {
    if (assigned_names_.contains(name)) return std::nullopt;
    return Path{Path::Step::Variable, ir::none, name};
  }
  if (std::ranges::count(function->locals, name) > 0) return std::nullopt;
  const int owner = out_.scopes[activation_.scope].function;
  if (assigned_names_.contains(name) && scene_.is_shared_with_loop(owner, name)) {
    decline("`{}` reads `{}`, which the loop assigns", function->name, name);
  }
  return Path{Path::Step::Outer, owner, name};
}

Value Lowering::read_name(const std::string& name) {
  if (const auto path = path_of(name)) return read_input(*path);
  if (activation_.function != nullptr) return get_named(variable_named(name), name);
  const int variable = variable_named(name);
  if ((flow_.value()[variable] & unbound) != 0 && entering_names_.insert(name).second) {
    code_.capture([&] { enter_variable(name); });  // only its type matters, until the next pass
  }
  return get_named(variable, name);
}

Translation::Input& Lowering::guard(int input) {
  const auto [place, is_new] = out_.inputs.try_emplace(input);
  if (is_new) place->second = {{scene_.type_of(input)}, new_slots(slots_per_object)};
  return place->second;
}

Value Lowering::read_input(const Path& path) {
  const int input = scene_.find(path);
  const Type type = guard(input).accepted[0];
  if (type.kind == Kind::Unbound) decline("{} cannot be read here", scene_.describe(input));
  if (!fetched_.contains(input)) {
    Builder::Steps steps = code_.capture([&] { fetched_[input] = fetch_input(input, type); });
    std::ranges::move(steps, std::back_inserter(prologue_));
  }
  return fetched_[input];
}

Item Lowering::fetch_input(int input, const Type& type) {
  Item item{type};
  int slot = guard(input).slot;
  for (const DType dtype : word_types(type)) item.words.push_back(code_.fetch(++slot, dtype));
  for (int i = 0; item.is(Kind::Tuple) && i < type.rank; ++i) {
    item.items.push_back(read_input({Path::Step::Item, input, {}, i}));
  }
  if (item.is_array()) item.from.inputs[input] = {};
  return item;
}

// A number may enter with any type that it has at the head of the loop, so that one translation
// serves both the first iteration and the later ones.
void Lowering::enter_variable(const std::string& name) {
  const int variable = variable_named(name);
  if (!entering_names_.contains(name)) return set_item(variable, {}, false);
  const Path path{Path::Step::Variable, ir::none, name};
  Translation::Input& input = guard(scene_.find(path));
  const auto is_plain = [](const Type& t) { return t.is_number() || t.kind == Kind::Unbound; };
  if (!is_plain(input.accepted[0])) return set(variable, read_input(path), false);

  TypeSet types = TypeSet{1} << tag_of(input.accepted[0]);
  if (Flow& head = heads_[{0, &root_}]) types |= (*head)[variable];
  flow_.value()[variable] = 0;
  for (; types != 0; types &= types - 1) {
    const int tag = std::countr_zero(types);
    const Type type = out_.types[tag];
    if (!is_plain(type)) continue;
    flow_.value()[variable] |= TypeSet{1} << tag;
    input.accepted.push_back(type);
    if (tag != 0) set_register(variable, tag, 0, code_.fetch(input.slot + 1, type.dtype));
  }
  set_register(variable, 0, tag_word, code_.fetch(input.slot));
  learn_provenance(variable, {});
}

std::string Lowering::describe(const Item& item) {
  const DType dtype = item.type.dtype;
  switch (item.type.kind) {
    case Kind::Object: return scene_.describe(item.type.input);
    case Kind::Array: return fmt::format("a {}-d {} array", item.type.rank, dtype);
    case Kind::NumPy: return fmt::format("a {} scalar", dtype);
    case Kind::Python: return dtype == bool_ ? "a bool" : "a Python number";
    case Kind::Tuple: return item.type.is_list ? "a list" : "a tuple";
    case Kind::Range: return "a range";
    case Kind::DataType: return "a dtype";
    default: return "None";
  }
}

}  // namespace lazyfire::detail::loops
