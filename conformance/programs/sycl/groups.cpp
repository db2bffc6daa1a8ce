// Sub-groups of each size, and the groups that are parts of one, also where their lanes diverge.
//
// A kernel records what each work-item learns about its group. The host works out who the members
// must be, and from that what each must have learnt.
#include "checks.hpp"
#include <algorithm>
#include <array>

using sycl::nd_item, sycl::nd_range;

constexpr int ANY_SIZE = 0;
constexpr int LARGEST_GROUP = 64;

// A launch has two work-groups. Gives the number of lanes in a full sub-group.
template <int Size, class Body> int launch(sycl::queue &q, int group_size, Body body) {
  Array<int> lanes(q, 1);
  auto kernel = [=, lanes = lanes.data](nd_item<1> it) {
    if (it.get_global_id(0) == 0) *lanes = it.get_sub_group().get_max_local_range()[0];
    body(it);
  };
  nd_range<1> range(2 * group_size, group_size);
  if constexpr (Size == ANY_SIZE) {
    q.parallel_for(range, kernel);
  } else {
    auto sizes = q.get_device().get_info<sycl::info::device::sub_group_sizes>();
    if (std::find(sizes.begin(), sizes.end(), Size) == sizes.end())
      throw Skip{"the device has no sub-groups of " + std::to_string(Size)};
    q.parallel_for(range, [=](nd_item<1> it) [[sycl::reqd_sub_group_size(Size)]] { kernel(it); });
  }
  int found = lanes.read()[0];
  EXPECT(Size == ANY_SIZE || found == Size);
  return found;
}

// The items of this one's sub-group that satisfy the condition, in order.
template <class Condition>
std::vector<int> neighbours(int item, int group_size, int lanes, Condition condition) {
  int group_start = item / group_size * group_size;
  int first = group_start + (item - group_start) / lanes * lanes;
  int end = std::min(first + lanes, group_start + group_size);
  std::vector<int> members;
  for (int other = first; other < end; other++)
    if (condition(other)) members.push_back(other);
  return members;
}

template <size_t Count> using Facts = std::array<long, Count>;

template <size_t Count>
void compare(const std::string &where, Facts<Count> found, Facts<Count> expected) {
  for (size_t i = 0; i < Count; i++)
    if (found[i] != expected[i])
      throw std::runtime_error(where + ": fact " + std::to_string(i) + " is " +
                               std::to_string(found[i]) + ", not " + std::to_string(expected[i]));
}

// Every algorithm, on one group ---------------------------------------------------------------

using Survey = Facts<18>;

// It has both signs, and no order.
int value_of(int item) { return item * 37 % 101 - 50; }

// What the kernels share to test a barrier: a slot for each item, and a counter to waste time on.
struct Mailboxes {
  int *slots;
  int *counter;
};

Mailboxes empty_mailboxes(nd_item<1> it, int *counter) {
  using sycl::ext::oneapi::group_local_memory_for_overwrite;
  int *slots = *group_local_memory_for_overwrite<int[LARGEST_GROUP]>(it.get_group());
  slots[it.get_local_id(0)] = -1;
  sycl::group_barrier(it.get_group());
  return {slots, counter};
}

// Some members are slow to write. Without a real barrier, the others would read too early.
template <class Group> int exchange(Group group, nd_item<1> it, Mailboxes boxes, int partner_slot) {
  sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device> counter(*boxes.counter);
  if (group.get_local_linear_id() % 2)
    for (int round = 0; round < 20; round++)
      for (int seen = counter.load(); seen < 1000 && !counter.compare_exchange_weak(seen, seen + 1);) {}
  boxes.slots[it.get_local_id(0)] = it.get_global_id(0);
  sycl::group_barrier(group);
  return boxes.slots[partner_slot];
}

template <class Group> Survey survey(Group group, nd_item<1> it, Mailboxes boxes) {
  int item = it.get_global_id(0);
  int value = value_of(item);
  int rank = group.get_local_linear_id();
  int size = group.get_local_linear_range();
  int mirror = size - 1 - rank;
  long next = sycl::shift_group_left(group, long(value) * (1L << 33), 1);
  float previous = sycl::shift_group_right(group, float(value), 1);
  short partner = sycl::permute_group_by_xor(group, short(value), 1);
  int mirror_slot = sycl::select_from_group(group, int(it.get_local_id(0)), mirror);
  return {
      rank,
      size,
      sycl::reduce_over_group(group, value, sycl::plus<>()),
      long(sycl::reduce_over_group(group, float(value), sycl::minimum<>())),
      sycl::reduce_over_group(group, unsigned(value), sycl::maximum<>()),
      sycl::reduce_over_group(group, value, sycl::bit_xor<>()),
      sycl::inclusive_scan_over_group(group, long(value), sycl::plus<>()),
      sycl::exclusive_scan_over_group(group, value, sycl::maximum<>()),
      sycl::inclusive_scan_over_group(group, unsigned(value | 1), sycl::multiplies<>()),
      sycl::group_broadcast(group, item),
      sycl::group_broadcast(group, item, size - 1),
      sycl::any_of_group(group, value > 45),
      sycl::all_of_group(group, value > -45),
      rank + 1 < size ? next : 0,
      rank > 0 ? long(previous) : 0,
      (rank ^ 1) < size ? partner : 0,
      sycl::select_from_group(group, sycl::int2(item, value), mirror).y(),
      exchange(group, it, boxes, mirror_slot),
  };
}

Survey survey_on_host(int item, const std::vector<int> &members) {
  int size = members.size();
  int rank = std::find(members.begin(), members.end(), item) - members.begin();
  int sum = 0, least = INT_MAX, most = INT_MIN, parity = 0, sum_so_far = 0, most_before = INT_MIN;
  unsigned unsigned_most = 0, product_so_far = 1;
  for (int other : members) {
    int value = value_of(other);
    sum += value;
    least = std::min(least, value);
    most = std::max(most, value);
    unsigned_most = std::max<unsigned>(unsigned_most, value);
    parity ^= value;
    if (other <= item) sum_so_far += value;
    if (other <= item) product_so_far *= value | 1;
    if (other < item) most_before = std::max(most_before, value);
  }
  auto value_at = [&](int place) { return place >= 0 && place < size ? value_of(members[place]) : 0; };
  int mirror = size - 1 - rank;
  return {rank, size, sum, least, unsigned_most, parity, sum_so_far, most_before, product_so_far,
          members.front(), members.back(), most > 45, least > -45, value_at(rank + 1) * (1L << 33),
          value_at(rank - 1), value_at(rank ^ 1), value_at(mirror), members[mirror]};
}

// Items with this label take no survey.
constexpr int ABSENT = -1;

// `take_part` gives an item's survey. Items of a sub-group with the same `label` are one group.
template <int Size, class Label, class TakePart>
void check_surveys(sycl::queue &q, int group_size, Label label, TakePart take_part) {
  Array<Survey> surveys(q, 2 * group_size);
  Array<int> counter(q, 1);
  int lanes = launch<Size>(q, group_size, [=, surveys = surveys.data, counter = counter.data](nd_item<1> it) {
    int item = it.get_global_id(0);
    Survey own = take_part(it, label(item), empty_mailboxes(it, counter));
    sycl::group_barrier(it.get_group());
    surveys[item] = own;
  });
  auto found = surveys.read();
  for (int item = 0; item < 2 * group_size; item++) {
    auto members = neighbours(item, group_size, lanes, [&](int other) { return label(other) == label(item); });
    Survey expected = label(item) == ABSENT ? Survey{} : survey_on_host(item, members);
    compare("item " + std::to_string(item), found[item], expected);
  }
}

template <int Size> void whole_sub_groups(sycl::queue &q, int group_size) {
  check_surveys<Size>(q, group_size, [](int) { return 0; }, [](nd_item<1> it, int, Mailboxes boxes) {
    return survey(it.get_sub_group(), it, boxes);
  });
}

CHECK(sub_groups_of_any_size) { whole_sub_groups<ANY_SIZE>(q, 64); }
CHECK(sub_groups_of_8) { whole_sub_groups<8>(q, 64); }
CHECK(sub_groups_of_16) { whole_sub_groups<16>(q, 64); }
CHECK(sub_groups_of_32) { whole_sub_groups<32>(q, 64); }

CHECK(short_last_sub_groups) {
  for (int group_size : {1, 5, 43}) {
    whole_sub_groups<8>(q, group_size);
    whole_sub_groups<16>(q, group_size);
    whole_sub_groups<32>(q, group_size);
  }
}

// On NVIDIA GPUs, these sub-groups are parts of one warp that go different ways.
CHECK(only_some_sub_groups_take_part) {
  auto label = [](int item) { return item / 8 % 3 == 1 ? ABSENT : 0; };
  check_surveys<8>(q, 64, label, [](nd_item<1> it, int label, Mailboxes boxes) {
    return label == ABSENT ? Survey{} : survey(it.get_sub_group(), it, boxes);
  });
}

// Both halves of the sub-group run the same code at once.
CHECK(ballot_groups) {
  NEED(ext_oneapi_ballot_group);
  auto label = [](int item) { return int(item % 5 < 2); };
  check_surveys<32>(q, 64, label, [](nd_item<1> it, int label, Mailboxes boxes) {
    return survey(exp_::get_ballot_group(it.get_sub_group(), label), it, boxes);
  });
}

CHECK(ballot_groups_in_a_branch) {
  NEED(ext_oneapi_ballot_group);
  auto label = [](int item) { return item % 3 ? 0 : ABSENT; };
  check_surveys<16>(q, 43, label, [](nd_item<1> it, int label, Mailboxes boxes) {
    auto group = exp_::get_ballot_group(it.get_sub_group(), label != ABSENT);
    return label == ABSENT ? Survey{} : survey(group, it, boxes);
  });
}

CHECK(fixed_size_groups) {
  NEED(ext_oneapi_fixed_size_group);
  check_surveys<16>(q, 64, [](int item) { return item / 8; }, [](nd_item<1> it, int, Mailboxes boxes) {
    return survey(exp_::get_fixed_size_group<8>(it.get_sub_group()), it, boxes);
  });
}

CHECK(fixed_size_groups_in_a_branch) {
  NEED(ext_oneapi_fixed_size_group);
  auto label = [](int item) { return item / 4 % 3 ? item / 4 : ABSENT; };
  check_surveys<32>(q, 64, label, [](nd_item<1> it, int label, Mailboxes boxes) {
    auto group = exp_::get_fixed_size_group<4>(it.get_sub_group());
    return label == ABSENT ? Survey{} : survey(group, it, boxes);
  });
}

CHECK(tangle_groups_in_a_branch) {
  NEED(ext_oneapi_tangle_group);
  auto label = [](int item) { return item % 7 < 4 ? 0 : ABSENT; };
  check_surveys<32>(q, 43, label, [](nd_item<1> it, int label, Mailboxes boxes) {
    return label == ABSENT ? Survey{} : survey(exp_::get_tangle_group(it.get_sub_group()), it, boxes);
  });
}

// Who meets whom, in each kind of control flow ---------------------------------------------------

// A flow is a function of an item, and calls `meet` with a number for each place and round. The items
// of a sub-group that give the same number must be there together.
constexpr int MOST_MEETINGS = 24;
using Meeting = Facts<4>;

struct MeetOnDevice {
  nd_item<1> it;
  Meeting *meetings;

  void operator()(int number) const {
    auto tangle = exp_::get_tangle_group(it.get_sub_group());
    int item = it.get_global_id(0);
    meetings[number] = {tangle.get_local_linear_id(), tangle.get_local_linear_range(),
                        sycl::reduce_over_group(tangle, item * item + number, sycl::plus<>()),
                        sycl::group_broadcast(tangle, item)};
  }
};

// After the flow, the whole sub-group and the whole work-group must be together again.
template <int Size, class Flow> void check_flow_with(sycl::queue &q, Flow flow) {
  constexpr int GROUP_SIZE = 43, ITEMS = 2 * GROUP_SIZE;
  Array<Meeting> meetings(q, ITEMS * MOST_MEETINGS);
  Array<Facts<2>> afterwards(q, ITEMS);
  int lanes = launch<Size>(q, GROUP_SIZE, [=, meetings = meetings.data, afterwards = afterwards.data](nd_item<1> it) {
    int item = it.get_global_id(0);
    flow(item, MeetOnDevice{it, meetings + item * MOST_MEETINGS});
    int in_sub_group = sycl::reduce_over_group(it.get_sub_group(), 1, sycl::plus<>());
    sycl::group_barrier(it.get_group());
    afterwards[item] = {in_sub_group, sycl::reduce_over_group(it.get_group(), 1, sycl::plus<>())};
  });

  std::vector<std::array<bool, MOST_MEETINGS>> attends(ITEMS);
  for (int item = 0; item < ITEMS; item++) flow(item, [&](int number) { attends[item].at(number) = true; });
  auto found = meetings.read();
  auto found_afterwards = afterwards.read();
  for (int item = 0; item < ITEMS; item++) {
    std::string where = "item " + std::to_string(item) + " of sub-groups of " + std::to_string(lanes);
    for (int number = 0; number < MOST_MEETINGS; number++) {
      Meeting expected{};
      if (attends[item][number]) {
        auto members = neighbours(item, GROUP_SIZE, lanes, [&](int other) { return attends[other][number]; });
        long rank = std::find(members.begin(), members.end(), item) - members.begin();
        long sum = 0;
        for (int other : members) sum += other * other + number;
        expected = {rank, long(members.size()), sum, members.front()};
      }
      compare(where + ", meeting " + std::to_string(number), found[item * MOST_MEETINGS + number], expected);
    }
    long in_sub_group = neighbours(item, GROUP_SIZE, lanes, [](int) { return true; }).size();
    compare(where + ", afterwards", found_afterwards[item], {in_sub_group, GROUP_SIZE});
  }
}

template <class Flow> void check_flow(sycl::queue &q, Flow flow) {
  NEED(ext_oneapi_tangle_group);
  check_flow_with<ANY_SIZE>(q, flow);
  check_flow_with<8>(q, flow);
}

CHECK(nested_branches) {
  check_flow(q, [](int item, auto meet) {
    if (item % 3) {
      meet(0);
      if (item % 2) meet(1);
      meet(2);
    } else {
      meet(3);
    }
    meet(4);
  });
}

CHECK(uneven_loops) {
  check_flow(q, [](int item, auto meet) {
    for (int outer = 0; outer < item % 4; outer++) {
      for (int inner = 0; inner < (item + outer) % 5; inner++) meet(5 * outer + inner);
      meet(5 * outer + 4);
    }
    meet(20);
  });
}

CHECK(break_and_continue) {
  check_flow(q, [](int item, auto meet) {
    for (int round = 0; round < 3 + item % 5; round++) {
      if ((item + round) % 4 == 0) continue;
      meet(round);
      if (item * round % 7 == 5) break;
      meet(8 + round);
    }
    meet(16);
  });
}

// Two ways lead to each of the last three meetings.
CHECK(short_circuits) {
  check_flow(q, [](int item, auto meet) {
    auto asks = [&](int number, bool answer) {
      meet(number);
      return answer;
    };
    if ((item % 2 && asks(0, item % 3)) || asks(1, item % 5 == 0)) meet(2);
    meet(3);
  });
}

template <class Meet> [[gnu::noinline]] void return_early(int item, int first_number, Meet meet) {
  if (item % 4 == 1) return;
  meet(first_number);
  for (int round = 1; round < 5; round++) {
    if (item % 7 == round) return;
    meet(first_number + round);
  }
}

CHECK(returns_from_called_functions) {
  check_flow(q, [](int item, auto meet) {
    if (item % 3) {
      return_early(item, 0, meet);
      meet(5);
    }
    return_early(item + 2, 6, meet);
    meet(11);
  });
}

// Each chunk leaves the loop in another round, while the others still shuffle.
CHECK(fixed_size_groups_in_uneven_loops) {
  NEED(ext_oneapi_fixed_size_group);
  Array<int> out(q, 128);
  launch<32>(q, 64, [out = out.data](nd_item<1> it) {
    auto chunk = exp_::get_fixed_size_group<4>(it.get_sub_group());
    int item = it.get_global_id(0), value = item;
    for (int round = 0; round < item / 4 % 6; round++)
      value = sycl::select_from_group(chunk, value, (item + 1) % 4) + sycl::reduce_over_group(chunk, 250, sycl::plus<>());
    sycl::group_barrier(it.get_group());
    out[item] = value;
  });
  EXPECT(out.each([](int item) {
    int rounds = item / 4 % 6;
    return item / 4 * 4 + (item + rounds) % 4 + 1000 * rounds;
  }));
}

// Whoever happens to be together takes tickets with one atomic. The other items have left the kernel.
CHECK(opportunistic_groups) {
  NEED(ext_oneapi_opportunistic_group);
  constexpr int GROUP_SIZE = 43;
  int tickets = 0;
  for (int item = 0; item < 2 * GROUP_SIZE; item++) tickets += item % 4;
  Array<int> next(q, 1), holders(q, tickets);
  launch<ANY_SIZE>(q, GROUP_SIZE, [next = next.data, holders = holders.data](nd_item<1> it) {
    using Atomic = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;
    int wanted = it.get_global_id(0) % 4;
    if (wanted == 0) return;
    for (int round = 0; round < wanted; round++) {
      auto group = exp_::this_kernel::get_opportunistic_group();
      int first = 0;
      if (group.leader()) first = Atomic(*next).fetch_add(group.get_local_linear_range());
      sycl::group_barrier(group);
      Atomic(holders[sycl::group_broadcast(group, first) + group.get_local_linear_id()]) += 1;
    }
  });
  EXPECT(next.read()[0] == tickets);
  EXPECT(holders.each([](int) { return 1; }));
}

// Work-groups and beyond -------------------------------------------------------------------------

template <int Size> void work_group_algorithms(sycl::queue &q, int group_size) {
  Array<Facts<6>> out(q, 2 * group_size);
  int lanes = launch<Size>(q, group_size, [out = out.data](nd_item<1> it) {
    auto group = it.get_group();
    auto sub_group = it.get_sub_group();
    int own = it.get_local_id(0);
    out[it.get_global_id(0)] = {sycl::reduce_over_group(group, own, sycl::plus<>()),
                                sycl::exclusive_scan_over_group(group, long(own), sycl::plus<>()),
                                sycl::group_broadcast(group, own, group.get_local_range(0) - 1),
                                sub_group.get_group_linear_id(),
                                sub_group.get_group_linear_range(),
                                sycl::ext::oneapi::group_ballot(sub_group, own % 2).count()};
  });
  auto found = out.read();
  for (int item = 0; item < 2 * group_size; item++) {
    int own = item % group_size;
    long odd = neighbours(own, group_size, lanes, [](int other) { return other % 2; }).size();
    compare("item " + std::to_string(item), found[item],
            {group_size * (group_size - 1) / 2, own * (own - 1) / 2, group_size - 1, own / lanes,
             (group_size + lanes - 1) / lanes, odd});
  }
}

CHECK(work_groups_of_odd_sizes) {
  for (int group_size : {1, 5, 43}) work_group_algorithms<ANY_SIZE>(q, group_size);
}

// On NVIDIA GPUs, this work-group has more sub-groups than a warp has lanes.
CHECK(work_groups_of_many_sub_groups) { work_group_algorithms<8>(q, 509); }

struct PassAround {
  int *slots;
  int *out;

  void operator()(nd_item<1> it) const {
    auto root = it.ext_oneapi_get_root_group();
    int item = it.get_global_id(0), items = it.get_global_range(0), value = item;
    for (int round = 0; round < 3; round++) {
      slots[item] = value;
      sycl::group_barrier(root);
      value = slots[items - 1 - item] + 1000;
      sycl::group_barrier(root);
    }
    out[item] = value;
  }
  auto get(exp_::properties_tag) const { return exp_::properties{exp_::use_root_sync}; }
};

// A CPU runs work-groups one after another, so there a root group is a single one.
CHECK(root_group_barriers) {
  int items = q.get_device().is_gpu() ? 8 * 64 : 64;
  Array<int> slots(q, items), out(q, items);
  q.parallel_for(nd_range<1>(items, 64), PassAround{slots.data, out.data});
  EXPECT(out.each([=](int item) { return items - 1 - item + 3000; }));
}
