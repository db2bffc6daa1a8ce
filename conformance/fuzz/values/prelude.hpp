// What the generated kernels are made of: operations that are defined for all operands, and the
// kernel's entry.
//
// An operation names the type that it works in, as in add<i16>(a, b), and its operands convert to
// that type. This file stands in for <sycl/sycl.hpp>, which takes far longer to compile than a
// hundred kernels. The fuzzer defines ITEMS, GROUP_SIZE, INPUTS_PER_ITEM and SCRATCH_PER_ITEM.
#pragma once

#define NOINLINE __attribute__((noinline))
#define PACKED __attribute__((packed))

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
template <int N> using Signed = _BitInt(N);
template <int N> using Unsigned = unsigned _BitInt(N);
template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

template <class T> using Bits = __make_unsigned(T);
// The unsigned type that T's arithmetic wraps in. A short would be promoted to a signed int.
template <class T> using Wrapping = __make_unsigned(decltype(+T()));
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr u32 width = __builtin_popcountg(Bits<T>(-1));
template <class T> constexpr T highest = T(Bits<T>(-1) >> int(is_signed<T>));
template <class T> constexpr T lowest = T(~highest<T>);

// Adds a value to the hash that is the kernel's result.
template <class T> void note(u64 &hash, T value) {
  hash = (hash ^ (hash >> 29) ^ u64(value)) * 0x9e3779b97f4a7c15;
}

// Operations on one integer.

template <class T> T convert(T a) { return a; }
template <class T> T negate(T a) { return T(-Wrapping<T>(a)); }
template <class T> T invert(T a) { return T(~a); }
template <class T> T magnitude(T a) { return a < T(0) ? negate(a) : a; }
template <class T> T high_half(T a) { return T(a >> (width<T> / 2)); }
template <class T> int count_ones(T a) { return __builtin_popcountg(Bits<T>(a)); }
template <class T> int leading_zeros(T a) { return __builtin_clzg(Bits<T>(a), int(width<T>)); }
template <class T> int trailing_zeros(T a) { return __builtin_ctzg(Bits<T>(a), int(width<T>)); }
template <class T> bool is_power_of_two(T a) { return count_ones(a) == 1; }
template <class T> T reverse_bits(T a) {
  return __builtin_elementwise_bitreverse(Vector<T, 2>(a)).x;
}
template <class T> T swap_bytes(T a) {
  if constexpr (sizeof(T) == 2)
    return __builtin_bswap16(a);
  else if constexpr (sizeof(T) == 4)
    return __builtin_bswap32(a);
  else
    return __builtin_bswap64(a);
}
template <class T> i32 through_float(T a) { return i32(float(i16(a)) * 0.25f); }

// The optimiser replaces these loops with products, in integers that are a few bits wider than T.
template <class T> NOINLINE T sum_below(T count) {
  Bits<T> sum = 0;
  for (Bits<T> i = 0; i < Bits<T>(count); i++)
    sum += i;
  return T(sum);
}
template <class T> NOINLINE T sum_of_cubes(T first, T end) {
  Wrapping<T> sum = 0;
  for (Bits<T> i = first; i != Bits<T>(end); i++)
    sum += Wrapping<T>(i) * i * i;
  return T(sum);
}
template <class T> T triangle(T a) { return sum_below(T(Bits<T>(a) % 50)); }
template <class T> T cubes(T a, T b) {
  return sum_of_cubes(a, T(Wrapping<T>(a) + Bits<T>(b) % 20));
}

// Operations on two integers.

template <class T> T add(T a, T b) { return T(Wrapping<T>(a) + Wrapping<T>(b)); }
template <class T> T subtract(T a, T b) { return T(Wrapping<T>(a) - Wrapping<T>(b)); }
template <class T> T multiply(T a, T b) { return T(Wrapping<T>(a) * Wrapping<T>(b)); }
template <class T> bool can_divide(T a, T b) {
  return b != T(0) && !(is_signed<T> && a == lowest<T> && b == T(-1));
}
template <class T> T divide(T a, T b) { return can_divide(a, b) ? T(a / b) : a; }
template <class T> T modulo(T a, T b) { return can_divide(a, b) ? T(a % b) : a; }
template <class T> T both(T a, T b) { return a & b; }
template <class T> T either(T a, T b) { return a | b; }
template <class T> T differ(T a, T b) { return a ^ b; }
template <class T> T minimum(T a, T b) { return a < b ? a : b; }
template <class T> T maximum(T a, T b) { return a > b ? a : b; }
template <class T> T distance(T a, T b) { return a > b ? subtract(a, b) : subtract(b, a); }
template <class T> int order(T a, T b) { return a < b ? -1 : a > b; }
template <class T> T multiply_high(T a, T b) {
  if constexpr (is_signed<T>)
    return T((Signed<2 * width<T>>(a) * Signed<2 * width<T>>(b)) >> width<T>);
  else
    return T((Unsigned<2 * width<T>>(a) * Unsigned<2 * width<T>>(b)) >> width<T>);
}

// These cannot overflow, and the module says so with NoSignedWrap.
template <class T> T add_halves(T a, T b) { return T((a >> 1) + (b >> 1)); }
template <class T> T subtract_halves(T a, T b) { return T((a >> 1) - (b >> 1)); }

// In icpx's SPIR-V, an unsigned saturating sum is the highest value if one operand is zero.
template <class T> T avoid_zero(T a) { return is_signed<T> ? a : T(a | T(1)); }

template <class T> T add_saturating(T a, T b) {
  a = avoid_zero(a);
  b = avoid_zero(b);
  T sum = add(a, b);
  if (b < T(0))
    return sum > a ? lowest<T> : sum;
  return sum < a ? highest<T> : sum;
}
template <class T> T subtract_saturating(T a, T b) {
  T difference = subtract(a, b);
  if (b < T(0))
    return difference < a ? highest<T> : difference;
  return difference > a ? lowest<T> : difference;
}
template <class T> T add_clamped(T a, T b) {
  i64 sum = add<i64>(avoid_zero(a), avoid_zero(b));
  return T(minimum<i64>(maximum<i64>(sum, lowest<T>), highest<T>));
}

// icpx cannot put the signed forms of these built-in functions into SPIR-V.
template <class T> T add_with_carry(T a, T b) {
  Bits<T> sum;
  bool carry = __builtin_add_overflow(Bits<T>(a), Bits<T>(b), &sum);
  return add<T>(sum, carry);
}
template <class T> T subtract_with_borrow(T a, T b) {
  Bits<T> difference;
  bool borrow = __builtin_sub_overflow(Bits<T>(a), Bits<T>(b), &difference);
  return subtract<T>(difference, borrow);
}
template <class T> T multiply_checked(T a, T b) {
  Bits<T> product;
  return __builtin_mul_overflow(Bits<T>(a), Bits<T>(b), &product) ? a : T(product);
}
template <class T> T add_checked(T a, T b) {
  if constexpr (is_signed<T> && sizeof(T) > 1) {
    T sum;
    return __builtin_add_overflow(a, b, &sum) ? b : sum;
  } else {
    return add(a, b) < a ? b : add(a, b);
  }
}

// Shifts and rotations.

template <class T> T shift_left(T a, u32 count) { return T(Wrapping<T>(a) << (count % width<T>)); }
template <class T> T shift_right(T a, u32 count) { return T(a >> (count % width<T>)); }
// The optimiser shifts before it tests, so the module has a shift that is too far and is not used.
template <class T> T shift_left_or_zero(T a, u8 count) {
  return count < width<T> ? T(Wrapping<T>(a) << count) : T(0);
}
template <class T> T shift_right_or_keep(T a, u8 count) {
  return count < width<T> ? T(a >> count) : a;
}
template <class T> T funnel(T high, T low, u32 count) {
  count %= width<T>;
  if (count == 0)
    return high;
  return T(Wrapping<T>(high) << count | Bits<T>(low) >> (width<T> - count));
}
template <class T> T rotate_left(T a, u32 count) { return funnel(a, a, count); }
template <class T> T rotate_right(T a, u32 count) {
  if constexpr (sizeof(T) == 1)
    return __builtin_rotateright8(a, count);
  else if constexpr (sizeof(T) == 2)
    return __builtin_rotateright16(a, count);
  else if constexpr (sizeof(T) == 4)
    return __builtin_rotateright32(a, count);
  else
    return __builtin_rotateright64(a, count);
}

// Operations in more than 64 bits. icpx allows no variable of such a type, so each is one
// expression.

#define JOIN(high, low) (Bits<T>(high) << (width<T> - 64) ^ Bits<T>(low))
#define PART(wide, start) u64(T(wide) >> (start) % width<T>)
#define DIVISOR(b, count) T(JOIN(b, b) >> 1 >> (count) % width<T> | Bits<T>(1))

template <class T> u64 wide_sum(u64 a, u64 b, u32 c) {
  return PART(JOIN(a, b) + JOIN(b, c) - Bits<T>(a), c);
}
template <class T> u64 wide_product(u64 a, i64 b, u32 c) {
  return PART(JOIN(a, c) * Bits<T>(b), c);
}
template <class T> u64 wide_quotient(u64 a, u64 b, u32 c) {
  return PART(T(JOIN(a, b)) / DIVISOR(b, c), a & 3);
}
template <class T> u64 wide_remainder(u64 a, u64 b, u32 c) {
  return PART(T(JOIN(a, b)) % DIVISOR(b, c), a & 3);
}
template <class T> bool wide_less(u64 a, u64 b, u64 c) { return T(JOIN(a, b)) < T(JOIN(c, a)); }
template <class T> int wide_counts(u64 a, u64 b, u32 c) {
  return __builtin_popcountg(JOIN(a, b) << c % width<T>) + 256 * __builtin_clzg(JOIN(a, b), 0);
}

// Operations on vectors. Their lanes are not promoted, so signed ones are added as unsigned ones.

template <class V> using Lane = __remove_cvref(decltype(V()[0]));
template <class V> constexpr int lanes = __builtin_vectorelements(V);
template <class V> using LaneBits = Vector<Bits<Lane<V>>, lanes<V>>;

template <class V> V add_lanes(V a, V b) { return V(LaneBits<V>(a) + LaneBits<V>(b)); }
template <class V> V subtract_lanes(V a, V b) { return V(LaneBits<V>(a) - LaneBits<V>(b)); }
template <class V> V multiply_lanes(V a, V b) { return V(LaneBits<V>(a) * LaneBits<V>(b)); }
template <class V> V add_lanes_saturating(V a, V b) {
  return __builtin_elementwise_add_sat(a, is_signed<Lane<V>> ? b : b | V(1));
}
template <class V> V divisors(V b) { return (b & V(62)) + V(1); }
template <class V> V divide_lanes(V a, V b) { return a / divisors(b); }
template <class V> V modulo_lanes(V a, V b) { return a % divisors(b); }
template <class V> V shift_counts(V b) { return b & V(width<Lane<V>> - 1); }
template <class V> V shift_lanes_left(V a, V b) {
  return V(LaneBits<V>(a) << LaneBits<V>(shift_counts(b)));
}
template <class V> V shift_lanes_right(V a, V b) { return a >> shift_counts(b); }
template <class V> V rotate_lanes(V a, V b) {
  auto bits = LaneBits<V>(a);
  auto counts = LaneBits<V>(b);
  return V(bits << shift_counts(counts) | bits >> shift_counts(-counts));
}

// A bit for each lane in which a is less than b.
template <class V> u32 mask_of_less(V a, V b) {
  if constexpr (lanes<V> >= 8) {
    auto is_less = __builtin_convertvector(a < b, Vector<bool, lanes<V>>);
    return __builtin_bit_cast(Unsigned<lanes<V>>, is_less);
  } else {
    u32 mask = 0;
    for (int i = 0; i < lanes<V>; i++)
      mask |= u32(a[i] < b[i]) << i;
    return mask;
  }
}
template <class V> bool any_equal(V a, V b) { return __builtin_reduce_or(a == b) != 0; }
template <class V> bool all_differ(V a, V b) { return __builtin_reduce_and(a != b) != 0; }
template <class V> Lane<V> sum_of_lanes(V a) { return __builtin_reduce_add(LaneBits<V>(a)); }

// A kernel is a function `run(inputs, global, local)`. Each work-item has its own inputs, and one
// object of the kernel's type Memory in global memory and in local memory.

struct Buffer {
  u64 inputs[ITEMS][INPUTS_PER_ITEM];
  u32 results[ITEMS];
  alignas(SCRATCH_PER_ITEM) u8 scratch[ITEMS][SCRATCH_PER_ITEM];
};

template <class Memory, auto run> void run_item(Buffer *buffer, u64 item, Memory *local) {
  static_assert(sizeof(Memory) <= SCRATCH_PER_ITEM);
  u64 hash = run(buffer->inputs[item], (Memory *)buffer->scratch[item], local);
  buffer->results[item] = u32(hash ^ hash >> 32);
}

#ifdef __SYCL_DEVICE_ONLY__

extern "C" const Vector<u64, 3> __spirv_BuiltInGlobalInvocationId;
extern "C" __attribute__((sycl_device)) __attribute__((opencl_local)) u8 *
__sycl_allocateLocalMemory(u64 bytes, u64 alignment);

template <class Name, class Body> [[clang::sycl_kernel]] void parallel_for(const Body &body) {
  body();
}

#define KERNEL(Name, Memory, run)                                                                  \
  void launch(struct Name *, Buffer *buffer) {                                                     \
    parallel_for<Name>([=] {                                                                       \
      u64 item = __spirv_BuiltInGlobalInvocationId.x;                                              \
      u8 *local = __sycl_allocateLocalMemory(GROUP_SIZE * sizeof(Memory), alignof(Memory));        \
      run_item<Memory, run>(buffer, item, (Memory *)local + item % GROUP_SIZE);                    \
    });                                                                                            \
  }

#else

// On the host, each kernel prints one line of results as the program starts.

extern "C" int printf(const char *format, ...);
extern "C" u32 alarm(u32 seconds);
extern "C" long read(int file, void *to, u64 bytes);

inline Buffer *host_buffer() {
  static Buffer buffer;
  static long bytes = read(0, buffer.inputs, sizeof buffer.inputs);
  if (bytes != sizeof buffer.inputs)
    __builtin_trap();
  return &buffer;
}

template <class Memory, auto run> int print_results() {
  // A kernel that never ends is a fault of the generator's, and must not hang the build.
  alarm(60);
  for (u64 item = 0; item < ITEMS; item++) {
    Memory local;
    run_item<Memory, run>(host_buffer(), item, &local);
    printf("%u ", host_buffer()->results[item]);
  }
  return printf("\n");
}

#define KERNEL(Name, Memory, run) int Name = print_results<Memory, run>();

int main() {}

#endif
