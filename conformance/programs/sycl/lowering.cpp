// Plain C++ for which the compiler makes unusual SPIR-V. It is built both with -O2 and with -O0 -g.
//
// Most checks run one function on the device and on the host, with the same arguments.
#include "checks.hpp"
#include <array>
#include <cstdint>
#include <cstring>
#include <unistd.h>

using sycl::id, sycl::nd_item, sycl::nd_range;
using u64 = uint64_t;

template <size_t Count> using Results = std::array<u64, Count>;

// In each width, their low bits are the values at which instructions go wrong, and some others.
const std::vector<u64> EDGES = {
    0, 1, 2, 7, 8, 16, 31, 32, 63, 64, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0xffff, 0x10000,
    0x7fffffff, 0x80000000, 0xffffffff, 0x100000000, 0x7fffffffffffffff, 0x8000000000000000,
    0xfffffffffffffffe, 0xffffffffffffffff, 0x0123456789abcdef, 0x9e3779b97f4a7c15};

// Calls the function with each pair of edge values.
template <class Function> void same_as_on_host(sycl::queue &q, Function function) {
  size_t count = EDGES.size();
  Array<u64> edges(q, EDGES);
  Array<decltype(function(0, 0))> out(q, count * count);
  q.parallel_for(nd_range<1>(out.size, count), [=, edges = edges.data, out = out.data](nd_item<1> it) {
    out[it.get_global_id(0)] = function(edges[it.get_group(0)], edges[it.get_local_id(0)]);
  });
  auto found = out.read();
  for (size_t pair = 0; pair < found.size(); pair++) {
    u64 a = EDGES[pair / count], b = EDGES[pair % count];
    auto expected = function(a, b);
    for (size_t i = 0; i < expected.size(); i++) {
      if (found[pair][i] == expected[i]) continue;
      char message[200];
      std::snprintf(message, sizeof message, "for %#lx and %#lx, result %zu is %#lx, not %#lx", a, b, i,
                    found[pair][i], expected[i]);
      throw std::runtime_error(message);
    }
  }
}

// The function gets its arguments in each of the four widths.
template <class Function> void same_in_each_width(sycl::queue &q, Function function) {
  same_as_on_host(q, [=](u64 a, u64 b) {
    constexpr size_t COUNT = std::tuple_size_v<decltype(function(a, b))>;
    Results<COUNT> parts[] = {function(uint8_t(a), uint8_t(b)), function(uint16_t(a), uint16_t(b)),
                              function(uint32_t(a), uint32_t(b)), function(a, b)};
    Results<4 * COUNT> all;
    for (size_t i = 0; i < all.size(); i++) all[i] = parts[i / COUNT][i % COUNT];
    return all;
  });
}

// LLVM's intrinsics --------------------------------------------------------------------------------

CHECK(rotations_and_funnel_shifts) {
  same_in_each_width(q, [](auto a, auto b) {
    using T = decltype(a);
    constexpr T BITS = 8 * sizeof(T);
    T distance = b % BITS, back = T(-b) % BITS, other = ~a * 5u;
    return Results<5>{T(a << distance | a >> back),
                      T(a >> distance | a << back),
                      distance ? T(a << distance | other >> (BITS - distance)) : a,
                      distance ? T(a >> distance | other << (BITS - distance)) : a,
                      T(a << 3 | b >> (BITS - 3))};
  });
}

// The compiler shifts first and selects afterwards, so some of its shifts are too far.
CHECK(guarded_shifts) {
  same_as_on_host(q, [](u64 a, u64 b) {
    return Results<4>{b < 64 ? a << b : 0, b < 32 ? uint32_t(a) >> b : 1,
                      u64(b < 64 ? int64_t(a) >> b : -1), b >= 64 ? a : (u64(1) << b) - 1};
  });
}

// The compiler has no signed check for bytes, and none for differences or products.
CHECK(overflow_checks) {
  same_in_each_width(q, [](auto a, auto b) {
    using T = decltype(a);
    using Signed = std::conditional_t<sizeof(T) == 1, int16_t, std::make_signed_t<T>>;
    T sum, difference, product;
    Signed signed_sum;
    bool overflows[] = {__builtin_add_overflow(a, b, &sum), __builtin_sub_overflow(a, b, &difference),
                        __builtin_mul_overflow(a, b, &product),
                        __builtin_add_overflow(Signed(a), Signed(b), &signed_sum)};
    return Results<8>{overflows[0], overflows[1], overflows[2], overflows[3], sum, difference, product, u64(signed_sum)};
  });
}

CHECK(saturation) {
  same_in_each_width(q, [](auto a, auto b) {
    using T = decltype(a);
    using Signed = std::make_signed_t<T>;
    // icpx 2025.3 itself makes wrong instructions for an unsigned sum with zero.
    T sum = a + (b | 1);
    return Results<5>{sum < a ? T(-1) : sum, a > b ? T(a - b) : T(0),
                      u64(__builtin_elementwise_add_sat(Signed(a), Signed(b))),
                      u64(__builtin_elementwise_sub_sat(Signed(a), Signed(b))),
                      u64(a < b ? -1 : a > b ? 1 : 0)};
  });
}

CHECK(bytes_and_bits) {
  same_as_on_host(q, [](u64 a, u64 b) {
    u64 x = a ^ b << 8;
    uint32_t low = x;
    return Results<12>{__builtin_rotateright32(a, b), __builtin_rotateright64(a, b),
                       __builtin_bswap16(x), __builtin_bswap32(x), __builtin_bswap64(x),
                       __builtin_bitreverse8(x), __builtin_bitreverse32(x), __builtin_bitreverse64(x),
                       u64(__builtin_popcountl(x)), u64(x ? __builtin_clzl(x) : 64),
                       u64(low ? __builtin_ctz(low) : 32), u64(__builtin_parity(low))};
  });
}

CHECK(fills_and_overlapping_moves) {
  same_as_on_host(q, [](u64 a, u64 b) {
    Results<8> words = {a, b, ~a, ~b, a * 3, b * 5, a + b, a - b};
    auto *bytes = reinterpret_cast<unsigned char *>(words.data());
    __builtin_memmove(bytes + a % 9, bytes + b % 9, a % 23);
    __builtin_memmove(bytes + 27, bytes + 24, 13);
    __builtin_memset(bytes + 41 + b % 3, int(a), b % 11);
    __builtin_memset(bytes + 56 + a % 2, 0xa5, 7);
    return words;
  });
}

// Integers of odd widths ---------------------------------------------------------------------------

struct [[gnu::packed]] Fields {
  unsigned low : 5;
  int middle : 19;
  char separator;
  u64 wide : 33;
  int64_t small : 7;
  char another_separator;
  int64_t first : 45;
  u64 second : 11;
};

[[gnu::noinline]] void change(Fields &fields, u64 a, u64 b) {
  fields.low += a;
  fields.middle = b;
  fields.wide *= a;
  fields.small = fields.middle / 3;
  fields.first ^= b;
  fields.second -= 1;
}

CHECK(bit_fields) {
  same_as_on_host(q, [](u64 a, u64 b) {
    Fields fields = {7, -1, 'x', b >> 31, 0, 'y', int32_t(a), 0};
    change(fields, a, b);
    return Results<8>{fields.low, u64(fields.middle), u64(fields.separator), fields.wide, u64(fields.small),
                      u64(fields.another_separator), u64(fields.first), fields.second};
  });
}

template <int Bytes> u64 with_low_bytes(u64 target, u64 source) {
  std::memcpy(&target, &source, Bytes);
  return target;
}

CHECK(short_copies) {
  same_as_on_host(q, [](u64 a, u64 b) {
    return Results<4>{with_low_bytes<3>(a, b), with_low_bytes<5>(a, b), with_low_bytes<6>(a, b),
                      with_low_bytes<7>(a, b)};
  });
}

CHECK(vectors_of_bools) {
  same_as_on_host(q, [](u64 a, u64 b) {
    using Bytes = unsigned char __attribute__((ext_vector_type(8)));
    auto equal = __builtin_bit_cast(Bytes, a) == __builtin_bit_cast(Bytes, b);
    auto less = __builtin_bit_cast(Bytes, a) < __builtin_bit_cast(Bytes, b);
    return Results<3>{__builtin_reduce_or(equal) != 0, __builtin_reduce_and(equal) != 0,
                      __builtin_reduce_xor(less) != 0};
  });
}

// Structs, constants and calls ---------------------------------------------------------------------

[[gnu::noinline]] u64 spoil_the_first(Results<6> spoilt, Results<6> kept, int at) {
  spoilt[at] = ~spoilt[at];
  return spoilt[5 - at] + spoilt[at * at % 6] + 3 * kept[at];
}

[[gnu::noinline]] u64 hand_on_twice(Results<6> words, int at) { return spoil_the_first(words, words, at); }

[[gnu::noinline]] u64 spoil_the_original(Results<6> copy, u64 *original, int at) {
  original[at] = 0;
  return copy[at];
}

CHECK(structs_by_value) {
  same_as_on_host(q, [](u64 a, u64 b) {
    Results<6> words = {a, b, a + 1, b + 2, a * b, 9};
    int at = a % 6;
    return Results<4>{hand_on_twice(words, at), words[at], spoil_the_original(words, words.data(), at), words[at]};
  });
}

// One instruction holds at most 65,532 elements.
constexpr int LONG_COUNT = 66000;

struct LongTable {
  unsigned char bytes[LONG_COUNT] = {};

  constexpr LongTable() {
    for (int i = 0; i < LONG_COUNT; i++) bytes[i] = 1 + i % 251;
  }
};

constexpr LongTable LONG_TABLE;

CHECK(long_constants) {
  Array<int> looked_up(q, LONG_COUNT);
  q.parallel_for(nd_range<1>(LONG_COUNT, 50), [out = looked_up.data](nd_item<1> it) {
    out[it.get_global_id(0)] = LONG_TABLE.bytes[it.get_global_id(0)];
  });
  EXPECT(looked_up.each([](int i) { return 1 + i % 251; }));

  // The compiler turns this fill into a copy from a constant.
  Array<unsigned char> filled(q, LONG_COUNT + 1);
  q.single_task([out = filled.data] { __builtin_memset(out, 0x5a, LONG_COUNT); });
  EXPECT(filled.each([](int i) { return i < LONG_COUNT ? 0x5a : 0; }));
}

struct Shape {
  int size;

  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(exp_::indirectly_callable) virtual int area() const { return 0; }
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(exp_::indirectly_callable) virtual void grow(int by) { size += by; }
};

struct Square : Shape {
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(exp_::indirectly_callable) int area() const override { return size * size; }
};

struct Strip : Shape {
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(exp_::indirectly_callable) int area() const override { return 2 * size; }
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(exp_::indirectly_callable) void grow(int by) override { size *= by; }
};

struct alignas(Shape) ShapeStorage {
  char bytes[sizeof(Shape)];
};

struct MeasureShapes {
  ShapeStorage *storage;
  int *areas;

  void operator()(id<1> i) const {
    auto *shape = reinterpret_cast<Shape *>(storage + i);
    shape->grow(3);
    areas[i] = shape->area();
  }
  auto get(exp_::properties_tag) const { return exp_::properties{exp_::assume_indirect_calls}; }
};

// One kernel makes the objects, and another calls their functions.
CHECK(virtual_functions) {
  NEED(ext_oneapi_virtual_functions);
  Array<ShapeStorage> storage(q, 48);
  Array<int> areas(q, storage.size);
  q.parallel_for(storage.size, [storage = storage.data](id<1> i) {
    void *place = storage + i;
    Shape *shape = i % 3 == 0 ? new (place) Shape : i % 3 == 1 ? (Shape *)new (place) Square : new (place) Strip;
    shape->size = i;
  }).wait();
  q.parallel_for(storage.size, MeasureShapes{storage.data, areas.data});
  EXPECT(areas.each([](int i) { return i % 3 == 0 ? 0 : i % 3 == 1 ? (i + 3) * (i + 3) : 6 * i; }));
}

// Address spaces -------------------------------------------------------------------------------------

using sycl::access::address_space;

// Runs `body(it, pointer)`. By turns, the pointer leads to an item's own private, local or global
// integer, which is 100, 200 or 300 more than the item's number.
template <class Body> std::vector<int> with_any_pointer(sycl::queue &q, Body body) {
  constexpr int ITEMS = 12;
  Array<int> in_global(q, ITEMS), out(q, ITEMS);
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<int> in_local(ITEMS, h);
    h.parallel_for(nd_range<1>(ITEMS, ITEMS), [=, in_global = in_global.data, out = out.data](nd_item<1> it) {
      int item = it.get_local_id(0);
      int in_private = 100 + item;
      in_local[item] = 200 + item;
      in_global[item] = 300 + item;
      int *pointers[] = {&in_private, &in_local[item], &in_global[item]};
      out[item] = body(pointers[item % 3]);
    });
  });
  return out.read();
}

struct Link {
  int *target;
  Link *next;
};

[[gnu::noinline]] void double_each(Link *link) {
  for (; link; link = link->next) *link->target *= 2;
}

CHECK(pointers_to_any_space) {
  auto found = with_any_pointer(q, [](int *pointer) {
    int own = 1, copy;
    Link last = {pointer, nullptr}, first = {&own, &last};
    double_each(&first);
    std::memcpy(&copy, pointer, sizeof copy);
    return copy + own + (pointer == &own);
  });
  for (int item = 0; item < int(found.size()); item++) EXPECT(found[item] == 2 * (item % 3 * 100 + 100 + item) + 2);
}

// Gives 0 if the pointer does not lead to this space.
template <address_space Space> [[gnu::noinline]] int read_if_in(int *pointer) {
  auto cast = sycl::address_space_cast<Space, sycl::access::decorated::yes>(pointer);
  return cast.get_decorated() ? *cast : 0;
}

CHECK(checked_casts_that_succeed) {
  auto found = with_any_pointer(q, [](int *pointer) {
    if (*pointer < 200) return read_if_in<address_space::private_space>(pointer);
    if (*pointer < 300) return read_if_in<address_space::local_space>(pointer);
    return read_if_in<address_space::global_space>(pointer);
  });
  for (int item = 0; item < int(found.size()); item++) EXPECT(found[item] == item % 3 * 100 + 100 + item);
}

CHECK(checked_casts_that_fail) {
  if (!q.get_device().is_gpu()) throw Skip{"a CPU may have one address space"};
  auto found = with_any_pointer(q, [](int *pointer) {
    return 1 * !read_if_in<address_space::private_space>(pointer) +
           2 * !read_if_in<address_space::local_space>(pointer) +
           4 * !read_if_in<address_space::global_space>(pointer);
  });
  for (int item = 0; item < int(found.size()); item++) EXPECT(found[item] == 7 - (1 << item % 3));
}

[[gnu::noinline]] void count_in(int *counter) {
  sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::work_group>(*counter) += 1;
}

// The library asks which space the pointer leads to, and takes a fast way for global memory.
[[gnu::noinline]] int load_together(sycl::sub_group group, int *start) {
  int value;
  exp_::group_load(group, start, value);
  return value;
}

CHECK(group_loads_and_atomics_in_any_space) {
  constexpr int ITEMS = 64;
  Array<int> in_global(q, counting(ITEMS + 1)), out(q, ITEMS);
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<int> in_local(ITEMS + 1, h);
    h.parallel_for(nd_range<1>(ITEMS, ITEMS), [=, in_global = in_global.data, out = out.data](nd_item<1> it) {
      auto group = it.get_sub_group();
      int item = it.get_local_id(0), first = item - group.get_local_linear_id();
      in_local[item] = 1000 * item;
      if (item == 0) in_local[ITEMS] = 0;
      sycl::group_barrier(it.get_group());
      count_in(item % 4 ? &in_local[ITEMS] : &in_global[ITEMS]);
      sycl::group_barrier(it.get_group());
      int loaded = load_together(group, &in_local[first]) + load_together(group, &in_global[first]);
      out[item] = loaded + 1000000 * in_local[ITEMS];
    });
  });
  EXPECT(out.each([](int item) { return 1001 * item + 48000000; }));
  EXPECT(in_global.read()[ITEMS] == ITEMS + 16);
}

// CUDA allows 48 KiB of static shared memory. The accessor's memory must not overlap the array.
CHECK(large_static_local_memory) {
  constexpr int ITEMS = 64, COUNT = 250 * ITEMS;
  if (q.get_device().get_info<sycl::info::device::local_mem_size>() < (COUNT + ITEMS) * sizeof(int))
    throw Skip{"the device has too little local memory"};
  Array<int> out(q, 2 * ITEMS);
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<int> small(ITEMS, h);
    h.parallel_for(nd_range<1>(out.size, ITEMS), [=, out = out.data](nd_item<1> it) {
      auto &large = *sycl::ext::oneapi::group_local_memory_for_overwrite<int[COUNT]>(it.get_group());
      int item = it.get_local_id(0), mirror = ITEMS - 1 - item;
      small[item] = -item;
      for (int i = item; i < COUNT; i += ITEMS) large[i] = i;
      sycl::group_barrier(it.get_group());
      int sum = small[mirror];
      for (int i = mirror; i < COUNT; i += ITEMS) sum += large[i];
      out[it.get_global_id(0)] = sum;
    });
  });
  EXPECT(out.each([](int item) { return 249 * (ITEMS - 1 - item % ITEMS) + ITEMS * 250 * 249 / 2; }));
}

// printf ---------------------------------------------------------------------------------------------

template <class Work> std::string standard_output_of(Work work) {
  std::FILE *file = std::tmpfile();
  int original = dup(STDOUT_FILENO);
  auto restore = [&] {
    std::fflush(stdout);
    dup2(original, STDOUT_FILENO);
    close(original);
  };
  dup2(fileno(file), STDOUT_FILENO);
  try {
    work();
  } catch (...) {
    restore();
    throw;
  }
  restore();
  char text[1000];
  std::rewind(file);
  size_t length = std::fread(text, 1, sizeof text, file);
  std::fclose(file);
  return {text, length};
}

// SYCL's printf is C's on the host.
template <class Print> void prints_as_on_host(sycl::queue &q, Print print) {
  for (int choice : {0, 1, 2}) {
    std::string found = standard_output_of([&] { q.single_task([=] { print(choice); }).wait(); });
    std::string expected = standard_output_of([&] { print(choice); });
    EXPECT(!expected.empty());
    if (found != expected) throw std::runtime_error("it prints \"" + found + "\", not \"" + expected + "\"");
  }
}

CHECK(printf_of_chosen_strings) {
  prints_as_on_host(q, [](int choice) {
    exp_::printf("[%s] [%-6s] [%.2s]\n", choice ? "yes" : "no", choice == 1 ? "one" : "", choice == 2 ? "two" : "other");
  });
}

// The compiler lets a format be chosen only if it is in constant memory.
#ifdef __SYCL_DEVICE_ONLY__
#define IN_CONSTANT_MEMORY __attribute__((opencl_constant))
#else
#define IN_CONSTANT_MEMORY
#endif

const IN_CONSTANT_MEMORY char DECIMAL[] = "decimal: %d\n";
const IN_CONSTANT_MEMORY char HEXADECIMAL[] = "hexadecimal: %#x\n";
const IN_CONSTANT_MEMORY char LETTER[] = "letter: %c\n";

CHECK(printf_of_chosen_formats) {
  prints_as_on_host(q, [](int choice) {
    exp_::printf(choice == 0 ? DECIMAL : choice == 1 ? HEXADECIMAL : LETTER, choice + 40);
  });
}

CHECK(printf_with_stars) {
  prints_as_on_host(q, [](int choice) {
    int width = 6 * (choice - 1);
    // PoCL's own printf is wrong for `%0-6x`, and for a string with both a width and a precision.
    exp_::printf("[%*d] [%0*x] [%.*s] [%*.*f]\n", width, 42, 3 * choice, 255, choice + 1, "text", width, choice, 2.71875f);
  });
}
