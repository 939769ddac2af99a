#include "queue/sorter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

namespace horolog::queue {
namespace {

constexpr std::size_t few = 8;
constexpr int widest_digit = 8;

struct Range {
  std::int64_t low = INT64_MAX;
  std::int64_t high = INT64_MIN;

  void include(std::int64_t key) noexcept {
    low = std::min(low, key);
    high = std::max(high, key);
  }
  [[nodiscard]] std::uint64_t offset_of(std::int64_t key) const noexcept {
    return static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(low);
  }
  [[nodiscard]] std::uint64_t extent() const noexcept { return offset_of(high); }
};

int bits_in(std::uint64_t value) noexcept { return 64 - std::countl_zero(value); }

}  // namespace

Node** Sorter::append_sorted(Node* list, Node** tail) noexcept {
  const Node* node = list;
  for (std::size_t count = 0; count < few && node != nullptr; ++count) node = node->next_;
  return node == nullptr ? append_few(list, tail) : append_many(list, tail);
}

Node** Sorter::append_few(Node* list, Node** tail) noexcept {
  std::array<Node*, few> sorted;
  std::size_t count = 0;
  for (; list != nullptr; list = list->next_) {
    std::size_t at = count++;
    for (; at > 0 && list->precedes(*sorted[at - 1]); --at) sorted[at] = sorted[at - 1];
    sorted[at] = list;
  }
  for (std::size_t at = 0; at < count; ++at) {
    Node& node = *sorted[at];
    node.move_to(Node::in_list);
    node.link_ = tail;
    *tail = &node;
    tail = &node.next_;
  }
  return tail;
}

Node** Sorter::append_many(Node* list, Node** tail) noexcept {
  // Sequence numbers wrap, so they are measured from one of their own.
  const auto age = [origin = list->stamp()](const Node& node) {
    return static_cast<std::int64_t>(node.stamp() - origin);
  };
  Range deadlines;
  Range ages;
  std::size_t count = 0;
  for (const Node* node = list; node != nullptr; node = node->next_, ++count) {
    deadlines.include(node->deadline_);
    ages.include(age(*node));
  }

  const bool all_tie = deadlines.extent() == 0;
  const Range& range = all_tie ? ages : deadlines;
  const int shift = std::max(bits_in(range.extent()) - std::min(bits_in(count), widest_digit), 0);
  const auto bucket_count = static_cast<std::size_t>(range.extent() >> shift) + 1;
  std::array<Node*, std::size_t{1} << widest_digit> buckets;
  std::fill_n(buckets.begin(), bucket_count, nullptr);
  while (list != nullptr) {
    Node& node = *list;
    list = node.next_;
    Node*& bucket =
        buckets[static_cast<std::size_t>(range.offset_of(all_tie ? age(node) : node.deadline_) >> shift)];
    node.next_ = bucket;
    bucket = &node;
  }

  for (std::size_t at = 0; at < bucket_count; ++at) {
    if (buckets[at] != nullptr) tail = append_sorted(buckets[at], tail);
  }
  return tail;
}

}  // namespace horolog::queue
