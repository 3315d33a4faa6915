#include "jit/ir/schedule.h"

#include <algorithm>

namespace lazyfire::detail::ir {
namespace {

void drop_dead_code(Stage& stage) {
  std::vector<Instruction>& code = stage.code;
  std::vector<bool> is_live(code.size());
  for (auto i = std::ssize(code) - 1; i >= 0; --i) {
    if (code[i].op == Op::Store) is_live[i] = true;
    for (const int operand : code[i].operands) {
      if (is_live[i] && operand != none) is_live[operand] = true;
    }
  }
  std::vector<int> new_value(code.size(), none);
  std::vector<int> new_access(stage.accesses.size(), none);
  std::vector<Access> accesses;
  int count = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!is_live[i]) continue;
    Instruction instruction = code[i];
    for (int& operand : instruction.operands) {
      if (operand != none) operand = new_value[operand];
    }
    if (instruction.access != none) {
      int& access = new_access[instruction.access];
      if (access == none) {
        access = static_cast<int>(accesses.size());
        accesses.push_back(stage.accesses[instruction.access]);
      }
      instruction.access = access;
    }
    new_value[i] = count;
    code[count++] = instruction;
  }
  code.resize(count);
  stage.accesses = std::move(accesses);
}

void assign_loops(Stage& stage) {
  for (Instruction& instruction : stage.code) {
    if (instruction.op == Op::Reduce || instruction.op == Op::Scan) continue;
    // A scatter happens once per iteration even where nothing about it changes.
    const bool scatters = instruction.op == Op::Store && instruction.operands[1] != none;
    instruction.loop = scatters ? stage.parallel : 0;
    if (instruction.access != none) {
      for (const Term& term : stage.accesses[instruction.access].terms) {
        instruction.loop = std::max(instruction.loop, term.loop);
      }
    }
    for (const int operand : instruction.operands) {
      if (operand != none) instruction.loop = std::max(instruction.loop, stage.code[operand].loop);
    }
  }
}

// Where a row's last pass would repeat costly work of an earlier one, as softmax repeats its
// exponentials, keeps that value in the output row in between.
void park_repeated_work(Stage& stage) {
  std::vector<Instruction>& code = stage.code;
  const Instruction store = code.back();
  const int row = store.loop;
  int outer = none;
  for (const Instruction& instruction : code) {
    if (instruction.op == Op::Store && &instruction != &code.back()) return;
    if (instruction.inner == none) continue;
    if (instruction.loop >= row || (outer != none && instruction.loop != outer)) return;
    outer = instruction.loop;
  }

  // For each value: how many passes over the row precede it, and its cost within its own pass.
  std::vector<int> pass(code.size());
  std::vector<int> cost(code.size());
  int parked = none;
  for (int i = 0; i < std::ssize(code); ++i) {
    cost[i] = code[i].loop == row ? info(code[i].op).cost : 0;
    for (const int operand : code[i].operands) {
      if (operand != none) pass[i] = std::max(pass[i], pass[operand]);
    }
    if (code[i].op == Op::Reduce) ++pass[i];
    for (const int operand : code[i].operands) {
      if (operand == none || code[i].loop != row) continue;
      cost[i] = std::min(cost[i] + cost[operand], 1 << 20);
    }
  }
  const auto reads_late = [&](int user, int value) {
    const auto& operands = code[user].operands;
    return code[user].loop == row && pass[user] > pass[value] && pass[user] == pass.back() &&
           std::find(operands.begin(), operands.end(), value) != operands.end();
  };
  for (int value = 0; value < std::ssize(code); ++value) {
    const int to_beat = parked == none ? info(Op::Exp).cost - 1 : cost[parked];
    if (code[value].dtype != store.dtype || cost[value] <= to_beat) continue;
    for (int user = value + 1; user < std::ssize(code); ++user) {
      if (reads_late(user, value)) parked = value;
    }
  }
  if (parked == none) return;

  // The load goes right after the value, and takes over its late readers.
  for (int user = parked + 1; user < std::ssize(code); ++user) {
    const bool is_late = reads_late(user, parked);
    for (int& operand : code[user].operands) {
      if (operand > parked || (operand == parked && is_late)) ++operand;
    }
  }
  code.insert(code.begin() + parked + 1, {.op = Op::Load,
                                          .dtype = store.dtype,
                                          .access = store.access,
                                          .immediate = store.immediate,
                                          .loop = row});
  code.push_back(store);
  code.back().operands[0] = parked;
}

// A sink is a Store, or the folding step of a Reduce. A block computes what its sinks need. Those
// in deeper loops are grouped into passes: one waits for another if it reads its reductions.
class Scheduler {
 public:
  explicit Scheduler(Stage& stage) : stage_(stage), code_(stage.code) {}

  int add_block(int loop, const std::vector<int>& sinks, std::vector<int> reductions) {
    const auto id = static_cast<int>(stage_.blocks.size());
    stage_.blocks.push_back({loop, {}, std::move(reductions)});

    std::vector<int> pass(code_.size(), none);  // how many passes must precede each needed value
    std::vector<Pending> deeper;
    std::vector<Block::Item> own_sinks;
    for (const int sink : sinks) {
      const int earliest = operands_ready(sink, loop, pass);
      if (home(sink) == loop) {
        own_sinks.push_back({.instruction = sink});
      } else {
        deeper.push_back({sink, earliest, false});
      }
    }
    keep_parts_together(deeper);
    int last_pass = 0;
    for (int i = 0; i < std::ssize(code_); ++i) {
      if (pass[i] == none || !starts_in(i, loop)) continue;
      deeper.push_back({i, pass[i] - 1, true});
      last_pass = std::max(last_pass, pass[i]);
    }

    std::vector<Block::Item> items;
    for (int now = 0; now <= last_pass; ++now) {
      for (int i = 0; i < std::ssize(code_); ++i) {
        if (pass[i] == now && code_[i].loop == loop && code_[i].op != Op::Reduce) {
          items.push_back({.instruction = i});
        }
      }
      if (now == last_pass) items.insert(items.end(), own_sinks.begin(), own_sinks.end());
      add_passes(loop, deeper, now, items);
    }
    stage_.blocks[id].items = std::move(items);
    return id;
  }

 private:
  struct Pending {
    int sink;
    int pass;
    bool starts_here;
  };

  int home(int sink) const {
    return code_[sink].op == Op::Reduce ? code_[sink].inner : code_[sink].loop;
  }

  // The parts of a complex number are stored in one pass, since it may overwrite what both read.
  void keep_parts_together(std::vector<Pending>& stores) const {
    for (Pending& one : stores) {
      for (const Pending& other : stores) {
        const Instruction& a = code_[one.sink];
        const Instruction& b = code_[other.sink];
        if (a.op == Op::Store && a.access == b.access && a.immediate != b.immediate) {
          one.pass = std::max(one.pass, other.pass);
        }
      }
    }
  }

  bool starts_in(int value, int loop) const {
    return code_[value].op == Op::Reduce && code_[value].loop == loop;
  }

  int operands_ready(int user, int loop, std::vector<int>& pass) const {
    int latest = 0;
    for (const int value : code_[user].operands) {
      if (value == none || code_[value].loop < loop) continue;
      if (pass[value] == none) {
        pass[value] = operands_ready(value, loop, pass) + (starts_in(value, loop) ? 1 : 0);
      }
      latest = std::max(latest, pass[value]);
    }
    return latest;
  }

  void add_passes(int loop, const std::vector<Pending>& deeper, int now,
                  std::vector<Block::Item>& items) {
    for (int child = loop + 1; child < std::ssize(stage_.loops); ++child) {
      if (stage_.loops[child].parent != loop) continue;
      std::vector<int> sinks;
      std::vector<int> reductions;
      for (const Pending& pending : deeper) {
        int ancestor = home(pending.sink);
        while (ancestor > child) ancestor = stage_.loops[ancestor].parent;
        if (pending.pass != now || ancestor != child) continue;
        sinks.push_back(pending.sink);
        if (pending.starts_here) reductions.push_back(pending.sink);
      }
      if (!sinks.empty())
        items.push_back({.block = add_block(child, sinks, std::move(reductions))});
    }
  }

  Stage& stage_;
  const std::vector<Instruction>& code_;
};

int count_parallel_loops(const Stage& stage) {
  int count = 0;
  for (; count + 1 < std::ssize(stage.blocks); ++count) {
    const std::vector<Block::Item>& items = stage.blocks[count].items;
    const Block& next = stage.blocks[count + 1];
    const bool scans = std::any_of(next.items.begin(), next.items.end(), [&](Block::Item item) {
      return item.block == none && stage.code[item.instruction].op == Op::Scan;
    });
    if (items.back().block != count + 1 || !next.reductions.empty() || scans) break;
  }
  return count;
}

}  // namespace

void schedule(Stage& stage) {
  drop_dead_code(stage);
  assign_loops(stage);
  if (stage.may_park) park_repeated_work(stage);
  std::vector<int> stores;
  for (int i = 0; i < std::ssize(stage.code); ++i) {
    if (stage.code[i].op == Op::Store) stores.push_back(i);
  }
  Scheduler(stage).add_block(0, stores, {});
  stage.parallel = count_parallel_loops(stage);
}

}  // namespace lazyfire::detail::ir
