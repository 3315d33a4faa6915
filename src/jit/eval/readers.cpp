#include "jit/eval/readers.h"

#include <algorithm>

namespace lazyfire::detail::jit {
namespace {

// With more readers than this, testing them all on every write would make a loop quadratic.
constexpr int most_spared_readers = 64;

bool is_indirect(const Edge& edge) {
  const Node& user = *edge.user;
  return user.edges[0] == &edge &&
         (user.op == Op::Gather || (user.op == Op::Write && user.arity == 3));
}

class ReaderSearch {
 public:
  explicit ReaderSearch(Agenda& agenda) : agenda_(agenda) {}

  // `written` is the view that `exempt` overwrites, or null if any element may change.
  void search(Node& value, const Edge* written, const Node* exempt) {
    exempt_ = exempt;
    stamp_ = fresh_stamp();
    const bool spares =
        written != nullptr && !is_indirect(*written) && value.reader_count <= most_spared_readers;
    std::vector<Edge*> queued_copies;
    for (Edge* edge = value.readers; edge != nullptr; edge = edge->next) {
      if (edge->user == exempt) continue;
      if (spares && !is_indirect(*edge) &&
          !may_overlap(edge->layout, edge->dtype, written->layout, written->dtype)) {
        continue;
      }
      if (edge->user->op != Op::Write) {
        climb(*edge->user);
      } else if (!edge->user->running) {
        queued_copies.push_back(edge);
      }
    }
    // Running another storage's write instead could lead back to this one.
    for (Edge* edge : queued_copies) {
      agenda_.push_back({snapshot(*edge, edge->layout.rank()), Reason::ReadsWriteTarget});
    }
  }

 private:
  void climb(Node& node) {
    if (std::exchange(node.stamp, stamp_) == stamp_) return;
    bool is_wanted = node.is_held();
    for (const Edge* edge = node.readers; edge != nullptr && !is_wanted; edge = edge->next) {
      is_wanted = edge->user->op == Op::Write && edge->user != exempt_;
    }
    if (is_wanted) return agenda_.push_back({NodeRef(node), Reason::ReadsWriteTarget});
    for (const Edge* edge = node.readers; edge != nullptr; edge = edge->next) {
      if (edge->user != exempt_) climb(*edge->user);
    }
  }

  Agenda& agenda_;
  const Node* exempt_ = nullptr;
  std::uint64_t stamp_ = 0;
};

}  // namespace

void list_readers(Node& value, Agenda& agenda) {
  ReaderSearch(agenda).search(value, nullptr, nullptr);
  std::reverse(agenda.begin(), agenda.end());
}

bool list_endangered_readers(Node& write, Agenda& agenda) {
  const Edge& written = *write.edges[0];
  const std::vector<Node*> others = aliases(*written.value);
  const auto is_being_read = [](const Node* value) { return value->running_readers > 0; };
  if (is_being_read(written.value) || std::any_of(others.begin(), others.end(), is_being_read))
    return false;
  ReaderSearch search(agenda);
  search.search(*written.value, &written, &write);
  for (Node* alias : others) search.search(*alias, nullptr, nullptr);
  // Readers are listed newest first, and sliced products batch in the order of their making.
  std::reverse(agenda.begin(), agenda.end());
  return true;
}

}  // namespace lazyfire::detail::jit
