// Sorts a list of nodes in linear time, without allocating: a radix sort from the top digit down, on the
// deadline and then on the sequence number.
#pragma once

#include <horolog/queue/node.hpp>

namespace horolog::queue {

class Sorter {
 public:
  // Takes a list that is linked by next_ and ends in null, and appends it in order to the doubly linked list
  // whose last pointer is `tail`. Returns the new last pointer, which the caller must set.
  static Node** append_sorted(Node* list, Node** tail) noexcept;

 private:
  static Node** append_few(Node* list, Node** tail) noexcept;
  static Node** append_many(Node* list, Node** tail) noexcept;
};

}  // namespace horolog::queue
