// A first-in, first-out list of caller-owned items, such as those on the stacks of blocked threads.
// Threads:  one at a time; nothing here locks or allocates.
// Lifetime: an item is in one list at a time, and must leave it before it is destroyed.
#pragma once

namespace horolog::detail {

class ListItem {
 public:
  ListItem() noexcept = default;
  ListItem(const ListItem&) = delete;
  ListItem& operator=(const ListItem&) = delete;
  ~ListItem() = default;

  [[nodiscard]] bool listed() const noexcept { return next_ != this; }

  // Does nothing to an item that is in no list.
  void unlist() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

  // Items can also form a ring among themselves, with no List. list_before() requires that this one is in
  // none.
  [[nodiscard]] ListItem& next() const noexcept { return *next_; }
  void list_before(ListItem& other) noexcept {
    previous_ = other.previous_;
    next_ = &other;
    other.previous_->next_ = this;
    other.previous_ = this;
  }

 private:
  template <class>
  friend class List;

  ListItem* previous_ = this;
  ListItem* next_ = this;
};

template <class Item>
class List {
 public:
  struct Iterator {
    ListItem* at;

    Item& operator*() const noexcept { return static_cast<Item&>(*at); }
    void operator++() noexcept { at = at->next_; }
    bool operator==(const Iterator&) const noexcept = default;
  };

  [[nodiscard]] bool empty() const noexcept { return !ends_.listed(); }

  void push_back(Item& item) noexcept { static_cast<ListItem&>(item).list_before(ends_); }

  void push_front(Item& item) noexcept { static_cast<ListItem&>(item).list_before(*ends_.next_); }

  // Puts the item after the last one that precedes it, searching from `hint`, or with null from the front.
  template <class Precedes>
  void insert_sorted(Item& item, Item* hint, Precedes precedes) noexcept {
    const auto comes_first = [&](const ListItem* other) {
      return precedes(static_cast<const Item&>(*other));
    };
    if (empty() || comes_first(ends_.previous_)) return push_back(item);
    ListItem* before = hint != nullptr ? hint : &ends_;
    while (before != &ends_ && !comes_first(before)) before = before->previous_;
    while (before->next_ != &ends_ && comes_first(before->next_)) before = before->next_;
    static_cast<ListItem&>(item).list_before(*before->next_);
  }

  // Moves all of the other list's items to the end of this one.
  void append(List& other) noexcept {
    if (other.empty()) return;
    other.ends_.next_->previous_ = ends_.previous_;
    ends_.previous_->next_ = other.ends_.next_;
    other.ends_.previous_->next_ = &ends_;
    ends_.previous_ = other.ends_.previous_;
    other.abandon();
  }

  // Requires that the list is not empty.
  [[nodiscard]] Item& front() const noexcept { return *Iterator{ends_.next_}; }

  // Null if the list is empty.
  Item* pop_front() noexcept {
    if (empty()) return nullptr;
    ListItem* const first = ends_.next_;
    first->unlist();
    return static_cast<Item*>(first);
  }

  // Empties the list without touching its items, which may be gone: after fork, with their threads.
  void abandon() noexcept { ends_.previous_ = ends_.next_ = &ends_; }

  Iterator begin() noexcept { return {ends_.next_}; }
  Iterator end() noexcept { return {&ends_}; }

 private:
  ListItem ends_;
};

}  // namespace horolog::detail
