// Sub-groups and collectives in CUDA C++. A sub-group is a warp, or a half or a quarter of one, and
// the last parameter of each helper is its size.
//
// All lanes of a sub-group come to a collective together, except those that have ended and those
// that the last warp of a block lacks. The hardware waits for neither.

FUNCTION u32 ur_warp_lane(void) {
  u32 lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane % 32;
}

FUNCTION u32 ur_lane__$1(void) { return ur_warp_lane() % $1; }

FUNCTION u32 ur_most_lanes__$1(void) { return $1; }

FUNCTION u32 ur_sub_group__$1(void) { return ur_item() / $1; }

FUNCTION u32 ur_sub_groups__$1(void) { return (ur_items() + $1 - 1) / $1; }

FUNCTION u32 ur_lanes__$1(void) { return min($1u, ur_items() - $1 * ur_sub_group__$1()); }

// The mask of the run of `size` lanes that this one lies in.
FUNCTION u32 ur_run_of(u32 size) { return ~0u >> (32 - size) << (ur_warp_lane() & (32 - size)); }

FUNCTION void ur_sub_group_barrier__$1(void) { __syncwarp(ur_run_of($1)); }

// A shuffle of the kind $1 among the lanes of a mask, in runs of $2. This is assembly because NVRTC
// would copy a loop with its own shuffle for each side of a choice that differs between lanes, and
// lanes that meet from two copies are slow.
FUNCTION u32 ur_shuffle_word__$1__$2(u32 lanes, u32 word, u32 number) {
  asm volatile("shfl.sync.$1.b32 %0, %1, %2, %3, %4;"
               : "=r"(word) : "r"(word), "r"(number), "n"((32 - $2) << 8 | LIMIT_$1), "r"(lanes));
  return word;
}

FUNCTION $1 ur_shuffle_among__$1__$2__$3(u32 lanes, $1 x, u32 number) {
  union { $1 value; u32 words[2]; } both;
  both.words[0] = 0;
  both.value = x;
  both.words[0] = ur_shuffle_word__$2__$3(lanes, both.words[0], number);
  if (sizeof(x) == 8) both.words[1] = ur_shuffle_word__$2__$3(lanes, both.words[1], number);
  return both.value;
}

FUNCTION $1 ur_shuffle_index__$1__$2($1 x, u32 lane) {
  return ur_shuffle_among__$1__idx__$2(ur_run_of($2), x, lane);
}

FUNCTION $1 ur_shuffle_xor__$1__$2($1 x, u32 mask) {
  return ur_shuffle_among__$1__bfly__$2(ur_run_of($2), x, mask);
}

FUNCTION $1 ur_shuffle_up__$1__$2($1 x, u32 distance) {
  return ur_shuffle_among__$1__up__$2(ur_run_of($2), x, distance);
}

FUNCTION $1 ur_shuffle_down__$1__$2($1 x, u32 distance) {
  return ur_shuffle_among__$1__down__$2(ur_run_of($2), x, distance);
}

// The lanes of a warp's other sub-groups may vote at the same time, so their bits are taken out.
FUNCTION u32 ur_ballot__$1(bool holds, u32 word) {
  return (__ballot_sync(ur_run_of($1), holds) & ur_run_of($1)) >> (ur_warp_lane() & (32 - $1));
}

FUNCTION bool ur_vote__$1__$2__$3(bool holds) { return ur_vote_$2(ur_run_of($3), holds); }

// Each votes on the opposite, since NVRTC makes three instructions of `(x & bit) != 0` before a vote
// and one of `(x & bit) == 0`.
FUNCTION bool ur_vote_either(u32 lanes, bool holds) { return !__all_sync(lanes, !holds); }

FUNCTION bool ur_vote_both(u32 lanes, bool holds) { return !__any_sync(lanes, !holds); }

FUNCTION bool ur_items_vote__$1__$2__$3(bool holds) { return ur_items_vote_$2(holds); }

FUNCTION bool ur_items_vote_either(bool holds) { return __syncthreads_or(holds); }

FUNCTION bool ur_items_vote_both(bool holds) { return __syncthreads_and(holds); }

// A collective of the type $1 by the function $2, where only the lanes of `present` are there. Each
// lane links to the one before it, and each round doubles how far the links reach. It is rarely
// needed, and a copy of it in each collective would double the time that NVRTC takes for a sort.
APART $1 ur_across_some__$1__$2(u32 how, $1 x, $1 identity, u32 cluster, u32 present) {
  u32 own = present & ur_run_of(cluster);
  i32 previous = 31 - __clz(own & ((1u << ur_warp_lane()) - 1));
  i32 link = previous;
#pragma unroll 1
  for (u32 reach = 1; reach < cluster; reach *= 2) {
    $1 earlier = ur_shuffle_among__$1__idx__32(present, x, link);
    i32 further = ur_shuffle_among__i32__idx__32(present, link, link);
    if (link >= 0) {
      x = ur_$2__$1(earlier, x);
      link = further;
    }
  }
  if (how == INCLUSIVE) return x;
  x = ur_shuffle_among__$1__idx__32(present, x, how == REDUCE ? 31 - __clz(own) : previous);
  return how == EXCLUSIVE && previous < 0 ? identity : x;
}

// The same where all lanes are there. The cluster is at most the sub-group.
FUNCTION $1 ur_across_all__$1__$2__$3(u32 how, $1 x, $1 identity, u32 cluster) {
#pragma unroll
  for (u32 distance = 1; distance < cluster; distance *= 2) {
    if (how == REDUCE) {
      x = ur_$2__$1(x, ur_shuffle_xor__$1__$3(x, distance));
    } else {
      $1 earlier = ur_shuffle_up__$1__$3(x, distance);
      if (ur_lane__$3() >= distance) x = ur_$2__$1(earlier, x);
    }
  }
  if (how != EXCLUSIVE) return x;
  x = ur_shuffle_up__$1__$3(x, 1);
  return ur_lane__$3() == 0 ? identity : x;
}

static __forceinline__ $1 ur_across_lanes__$1__$2__$3(u32 how, $1 x, $1 identity, u32 cluster) {
  cluster = cluster < $3 ? cluster : $3;
  u32 present = __ballot_sync(ur_run_of($3), true) & ur_run_of($3);
  if (present == ur_run_of($3)) return ur_across_all__$1__$2__$3(how, x, identity, cluster);
  return ur_across_some__$1__$2(how, x, identity, cluster, present);
}

// From sm_80 on, one instruction reduces 32-bit integers.
FUNCTION $1 ur_reduce_word__$1__$2__$3($1 x) {
#if __CUDA_ARCH__ >= 800
  return REDUCE_$2(ur_run_of($3), x);
#else
  return ur_across_lanes__$1__$2__$3(REDUCE, x, x, $3);
#endif
}

// Each warp leaves its total in local memory, and then combines those that it needs. A block's
// warps must all round alike, so they take the totals one by one unless all have a lane for each.
static __forceinline__ $1 ur_across_items__$1__$2(u32 how, $1 x, $1 identity, local_ptr scratch) {
  $1* totals = ($1*)scratch;
  u32 lane = ur_warp_lane();
  u32 warp = ur_sub_group__32();
  bool are_whole = ur_items() % 32 == 0;
  u32 present = ~0u >> (32 - ur_lanes__32());
  u32 in_warp = how == REDUCE ? REDUCE : INCLUSIVE;
  x = are_whole ? ur_across_all__$1__$2__32(in_warp, x, identity, 32)
                : ur_across_some__$1__$2(in_warp, x, identity, 32, present);
  if (lane == ur_lanes__32() - 1) totals[warp] = x;
  if (how == EXCLUSIVE) x = ur_shuffle_up__$1__32(x, 1);
  BARRIER;
  u32 needed = how == REDUCE ? ur_sub_groups__32() : warp;
  $1 before = totals[0];
  if (are_whole && ur_items() > 128) {
    before = ur_across_all__$1__$2__32(REDUCE, lane < needed ? totals[lane] : identity, identity, 32);
  } else {
#pragma unroll 1
    for (u32 at = 1; at < needed; at++) before = ur_$2__$1(before, totals[at]);
  }
  BARRIER;
  if (needed == 0) return how == EXCLUSIVE && lane == 0 ? identity : x;
  return how == REDUCE || (how == EXCLUSIVE && lane == 0) ? before : ur_$2__$1(before, x);
}

// For a cooperative launch the driver gives the grid a counter, as the second word of the memory
// whose address is in two special registers. The blocks together add exactly its top bit, so that
// bit flips when the last one arrives, and the counter is ready for the next barrier.
FUNCTION void ur_grid_barrier(void) {
  const u32 top_bit = 1u << 31;
  u32 blocks = gridDim.x * gridDim.y * gridDim.z;
  BARRIER;
  if (ur_item() == 0 && blocks > 1) {
    u32 high, low;
    asm("mov.u32 %0, %%envreg1;" : "=r"(high));
    asm("mov.u32 %0, %%envreg2;" : "=r"(low));
    u32* counter = (u32*)((u64)high << 32 | low) + 1;
    bool is_first = (blockIdx.x | blockIdx.y | blockIdx.z) == 0;
    __threadfence();
    u32 before = atomicAdd(counter, is_first ? top_bit - (blocks - 1) : 1);
    while (((before ^ *(volatile u32*)counter) & top_bit) == 0) {}
    __threadfence();
  }
  BARRIER;
}
