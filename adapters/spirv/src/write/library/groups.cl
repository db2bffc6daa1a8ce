// Sub-groups and collectives in OpenCL C. The driver chooses a sub-group's size, so the last
// parameter of each helper, which is that size in CUDA, means nothing here. On a driver with no
// sub-groups each work-item is its own. All lanes of a sub-group come to a collective together.

FUNCTION u32 ur_lane__$1(void) { return WITH_SUB_GROUPS(get_sub_group_local_id(), 0); }

FUNCTION u32 ur_lanes__$1(void) { return WITH_SUB_GROUPS(get_sub_group_size(), 1); }

FUNCTION u32 ur_most_lanes__$1(void) { return WITH_SUB_GROUPS(get_max_sub_group_size(), 1); }

FUNCTION u32 ur_sub_group__$1(void) { return WITH_SUB_GROUPS(get_sub_group_id(), ur_item()); }

FUNCTION u32 ur_sub_groups__$1(void) { return WITH_SUB_GROUPS(get_num_sub_groups(), ur_items()); }

FUNCTION void ur_sub_group_barrier__$1(void) { WITH_SUB_GROUPS(sub_group_barrier(ALL_MEMORY), ); }

FUNCTION u32 ur_shuffle_word(u32 x, u32 lane) {
#ifdef cl_intel_subgroups
  return WITH_SUB_GROUPS(intel_sub_group_shuffle(x, lane % get_max_sub_group_size()), x);
#else
  return WITH_SUB_GROUPS(sub_group_shuffle(x, lane % get_max_sub_group_size()), x);
#endif
}

FUNCTION $1 ur_shuffle_index__$1__$2($1 x, u32 lane) {
  union { $1 value; u32 words[2]; } both;
  both.words[0] = 0;
  both.value = x;
  both.words[0] = ur_shuffle_word(both.words[0], lane);
  if (sizeof(x) == 8) both.words[1] = ur_shuffle_word(both.words[1], lane);
  return both.value;
}

FUNCTION $1 ur_shuffle_xor__$1__$2($1 x, u32 mask) {
  return ur_shuffle_index__$1__$2(x, ur_lane__$2() ^ mask);
}

FUNCTION $1 ur_shuffle_up__$1__$2($1 x, u32 distance) {
  return ur_shuffle_index__$1__$2(x, ur_lane__$2() - distance);
}

FUNCTION $1 ur_shuffle_down__$1__$2($1 x, u32 distance) {
  return ur_shuffle_index__$1__$2(x, ur_lane__$2() + distance);
}

FUNCTION bool ur_vote__$1__$2__$3(bool holds) { return ur_vote_$2(holds); }

FUNCTION bool ur_vote_either(bool holds) { return WITH_SUB_GROUPS(sub_group_any(holds), holds); }

FUNCTION bool ur_vote_both(bool holds) { return WITH_SUB_GROUPS(sub_group_all(holds), holds); }

// The lanes' bits do not overlap, so their sum is their union.
FUNCTION u32 ur_ballot__$1(bool holds, u32 word) {
  u32 lane = ur_lane__$1();
  u32 bit = holds && lane / 32 == word ? 1u << lane % 32 : 0;
  return WITH_SUB_GROUPS(sub_group_reduce_add(bit), bit);
}

// A collective of the type $1 by the function $2, within each cluster of lanes.
FUNCTION $1 ur_across_lanes__$1__$2__$3(u32 how, $1 x, $1 identity, u32 cluster) {
  u32 lane = ur_lane__$3();
  u32 place = lane % cluster;
  for (u32 distance = 1; distance < min(cluster, ur_most_lanes__$3()); distance *= 2) {
    $1 earlier = ur_shuffle_index__$1__$3(x, lane - distance);
    if (place >= distance) x = ur_$2__$1(earlier, x);
  }
  if (how == INCLUSIVE) return x;
  u32 last = min(lane - place + cluster, ur_lanes__$3()) - 1;
  x = ur_shuffle_index__$1__$3(x, how == REDUCE ? last : lane - 1);
  return how == EXCLUSIVE && place == 0 ? identity : x;
}

// Each sub-group leaves its total in local memory, where the first work-item scans them.
FUNCTION $1 ur_across_items__$1__$2(u32 how, $1 x, $1 identity, local_ptr scratch) {
  LOCAL $1* totals = (LOCAL $1*)scratch;
  u32 lane = ur_lane__0();
  u32 own = ur_sub_group__0();
  x = ur_across_lanes__$1__$2__0(INCLUSIVE, x, identity, 1 << 16);
  $1 earlier_lanes = ur_shuffle_index__$1__0(x, lane - 1);
  if (lane == ur_lanes__0() - 1) totals[own] = x;
  BARRIER;
  if (ur_item() == 0) {
    for (u32 at = 1; at < ur_sub_groups__0(); at++) totals[at] = ur_$2__$1(totals[at - 1], totals[at]);
  }
  BARRIER;
  u32 needed = how == REDUCE ? ur_sub_groups__0() : own;
  $1 before = needed == 0 ? identity : totals[needed - 1];
  BARRIER;
  if (how == REDUCE || (how == EXCLUSIVE && lane == 0)) return before;
  if (how == EXCLUSIVE) x = earlier_lanes;
  return needed == 0 ? x : ur_$2__$1(before, x);
}

// The adapter launches such a kernel as one work-group only.
FUNCTION void ur_grid_barrier(void) { BARRIER; }
