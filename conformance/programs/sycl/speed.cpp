// Times kernels, to compare builds of this file for different targets. Five are whole algorithms,
// and each of the others repeats one construct until it dominates the time.
//
// A line has the kernel's name, its median device time in microseconds, and the sum of its results,
// which must agree between the builds. Arguments choose kernels by name.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <set>
#include <string>
#include <sycl/sycl.hpp>
#include <vector>

using sycl::float3, sycl::float4, sycl::half, sycl::half2, sycl::int4;
using sycl::nd_item, sycl::nd_range;

constexpr size_t ARRAY_SIZE = 1 << 26;
constexpr size_t ITEM_COUNT = 1 << 22;
constexpr size_t PICTURE_SIZE = 1 << 11;
constexpr int LAUNCH_COUNT = 15;

class Bench {
public:
  sycl::queue queue{{sycl::property::queue::enable_profiling(), sycl::property::queue::in_order()}};
  // Numbers from 1 to 2, which no kernel changes.
  float *in = sycl::malloc_device<float>(ARRAY_SIZE, queue);
  // These two are zeroed before each launch. The first ITEM_COUNT of `out` are the results.
  float *out = sycl::malloc_device<float>(ARRAY_SIZE, queue);
  int *cells = sycl::malloc_device<int>(ITEM_COUNT, queue);
  // A trip count that the device compilers cannot see.
  int rounds = 64;

  explicit Bench(std::set<std::string> chosen) : chosen(std::move(chosen)) {
    float *numbers = in;
    queue.parallel_for(ARRAY_SIZE, [=](size_t i) { numbers[i] = 1 + i % 1021 / 1024.f; });
  }

  template <class Launch> void measure(const char *name, Launch launch) {
    if (!chosen.empty() && chosen.count(name) == 0) return;
    std::vector<sycl::event> events;
    for (int count = 0; count < LAUNCH_COUNT; count++) {
      queue.memset(out, 0, ITEM_COUNT * sizeof(float));
      queue.memset(cells, 0, ITEM_COUNT * sizeof(int));
      events.push_back(launch());
    }
    std::vector<float> results(ITEM_COUNT);
    queue.copy(out, results.data(), ITEM_COUNT).wait();

    std::vector<double> times;
    for (auto &event : events) {
      auto start = event.get_profiling_info<sycl::info::event_profiling::command_start>();
      auto end = event.get_profiling_info<sycl::info::event_profiling::command_end>();
      times.push_back((end - start) / 1000.0);
    }
    std::sort(times.begin(), times.end());
    double sum = std::accumulate(results.begin(), results.end(), 0.0);
    std::printf("%s %.1f %.9g\n", name, times[LAUNCH_COUNT / 2], sum);
    std::fflush(stdout);
  }

  template <class Kernel> void run(const char *name, nd_range<1> range, Kernel kernel) {
    measure(name, [&] { return queue.parallel_for(range, kernel); });
  }

  // Each work-item's result is `compute(item, its number)`.
  template <class Compute> void map(const char *name, size_t group_size, Compute compute) {
    run(name, {ITEM_COUNT, group_size}, [=, in = in, out = out](nd_item<1> item) {
      size_t i = item.get_global_id(0);
      out[i] = compute(item, in[i]);
    });
  }

  // Each work-item adds up `term(x, sum so far)` for a series of x.
  template <class Real = float, class Term> void series(const char *name, Term term) {
    map(name, 256, [=, rounds = rounds](nd_item<1>, Real x) {
      Real sum = 0;
      for (int round = 0; round < rounds; round++) {
        sum += term(x, sum);
        x += Real(0.25);
      }
      return sum;
    });
  }

  // Each work-item replaces its number by `step(item, x)`, again and again.
  template <class T, class Step>
  void repeat(const char *name, size_t group_size, int count, Step step) {
    map(name, group_size, [=](nd_item<1> item, float start) {
      T x = T(start * 100);
      for (int round = 0; round < count; round++) x = step(item, x);
      return x;
    });
  }

private:
  std::set<std::string> chosen;
};

template <sycl::memory_order order = sycl::memory_order::relaxed, class T> auto atomic(T &place) {
  return sycl::atomic_ref<T, order, sycl::memory_scope::device>(place);
}

void whole_algorithms(Bench &bench) {
  const float *in = bench.in;
  float *out = bench.out;

  // The runtime chooses the work-group size of this one.
  bench.measure("triad", [&] {
    constexpr size_t SIZE = ARRAY_SIZE / 2;
    return bench.queue.parallel_for(SIZE, [=](size_t i) { out[i] = in[i] + 3 * in[SIZE + i]; });
  });

  bench.run("reduction", {ITEM_COUNT, 256}, [=](nd_item<1> item) {
    float sum = 0;
    for (size_t i = item.get_global_id(0); i < ARRAY_SIZE; i += item.get_global_range(0)) {
      sum += in[i];
    }
    sum = sycl::reduce_over_group(item.get_group(), sum, sycl::plus<>());
    if (item.get_group().leader()) atomic(out[0]) += sum;
  });

  bench.measure("matrix_product", [&] {
    constexpr size_t SIDE = 2048;
    constexpr size_t TILE = 16;
    return bench.queue.submit([&](sycl::handler &handler) {
      sycl::local_accessor<float> left(TILE * TILE, handler);
      sycl::local_accessor<float> right(TILE * TILE, handler);
      handler.parallel_for(nd_range<2>({SIDE, SIDE}, {TILE, TILE}), [=](nd_item<2> item) {
        size_t row = item.get_global_id(0);
        size_t column = item.get_global_id(1);
        size_t y = item.get_local_id(0);
        size_t x = item.get_local_id(1);
        float sum = 0;
        for (size_t start = 0; start < SIDE; start += TILE) {
          left[y * TILE + x] = in[row * SIDE + start + x];
          right[y * TILE + x] = in[(SIDE + start + y) * SIDE + column];
          sycl::group_barrier(item.get_group());
          for (size_t k = 0; k < TILE; k++) sum += left[y * TILE + k] * right[k * TILE + x];
          sycl::group_barrier(item.get_group());
        }
        out[row * SIDE + column] = sum;
      });
    });
  });

  constexpr size_t BODY_COUNT = 1 << 15;
  auto bodies = reinterpret_cast<const float4 *>(in);
  bench.run("n_body", {BODY_COUNT, 128}, [=](nd_item<1> item) {
    float4 own = bodies[item.get_global_id(0)];
    float4 force(0);
    for (size_t other = 0; other < BODY_COUNT; other++) {
      float4 body = bodies[other];
      float4 away = body - own;
      float square = away.x() * away.x() + away.y() * away.y() + away.z() * away.z();
      float inverse = sycl::rsqrt(square + 1);
      force += away * (body.w() * inverse * inverse * inverse);
    }
    reinterpret_cast<float4 *>(out)[item.get_global_id(0)] = sycl::fabs(force);
  });

  bench.measure("stencil", [&] {
    constexpr size_t SIDE = 8192;
    return bench.queue.parallel_for(nd_range<2>({SIDE, SIDE}, {8, 32}), [=](nd_item<2> item) {
      size_t y = item.get_global_id(0);
      size_t x = item.get_global_id(1);
      if (x == 0 || y == 0 || x == SIDE - 1 || y == SIDE - 1) return;
      size_t at = y * SIDE + x;
      out[at] = 0.2f * (in[at] + in[at - 1] + in[at + 1] + in[at - SIDE] + in[at + SIDE]);
    });
  });
}

void maths(Bench &bench) {
  const float *in = bench.in;
  int power = bench.rounds / 20;

  bench.series("divide", [](float x, float sum) { return (1 - sum) / x + 1; });
  bench.series("divide_by_invariant", [=](float x, float sum) { return (x - sum) / in[9]; });
  bench.series("divide_denormal",
               [](float x, float) { return sycl::native::exp(-60 * x) / (1 + x); });
  bench.series<double>("divide_doubles", [](double x, double sum) { return (1 - sum) / x + 1; });
  bench.series<double>("divide_doubles_by_constant",
                       [](double x, double sum) { return x / 3 - sum / 7; });
  bench.series<double>("divide_doubles_by_invariant",
                       [=](double x, double sum) { return (x - sum) / in[9]; });
  bench.series<double>("divide_doubles_by_root",
                       [](double x, double) { return 1 / std::sqrt(x); });
  bench.series("sqrt", [](float x, float) { return sycl::sqrt(x); });
  bench.series("rsqrt", [](float x, float) { return sycl::rsqrt(x); });
  bench.series("exp", [](float x, float) { return sycl::exp(-x); });
  bench.series("log", [](float x, float) { return sycl::log(x); });
  bench.series("sin", [](float x, float) { return sycl::sin(x); });
  bench.series("std_exp_and_sin", [](float x, float) { return std::exp(-x) + std::sin(x); });
  bench.series("sincos", [](float x, float) {
    float cosine;
    float sine = sycl::sincos(x, &cosine);
    return sine * cosine + 1;
  });
  bench.series("pow", [](float x, float sum) { return sycl::pow(x, sum * 1e-3f); });
  bench.series("pown", [=](float x, float) { return sycl::pown(x, power); });
  bench.series("length", [](float x, float sum) { return sycl::length(float4(x, sum, 1, x)) / 64; });
  bench.series("normalize",
               [](float x, float sum) { return sycl::normalize(float4(x, sum, 1, x)).x(); });
  bench.series("fast_normalize",
               [](float x, float sum) { return sycl::fast_normalize(float3(x, sum, 1)).x(); });

  // In SPIR-V these look like the `std::` functions, so they pay for an accuracy that they waive.
  bench.series("native_exp", [](float x, float) { return sycl::native::exp(-x); });
  bench.series("native_log", [](float x, float) { return sycl::native::log(x); });
  bench.series("native_sin", [](float x, float) { return sycl::native::sin(x); });
}

// Each step scales by a number below 1 and adds that number, so the values stay in range.
template <class T, class Step> void converge(Bench &bench, const char *name, Step step) {
  bench.map(name, 256, [=, count = 4 * bench.rounds](nd_item<1>, float start) {
    T factor(start / 4);
    T x(start);
    if constexpr (std::is_same_v<T, half2>) factor.y() = start / 8;
    for (int round = 0; round < count; round++) x = step(x, factor);
    if constexpr (std::is_same_v<T, half2>) return x.x() + x.y();
    else return x;
  });
}

void narrow_floats_and_bits(Bench &bench) {
  converge<half>(bench, "half_arithmetic", [](half x, half y) { return x * y + y; });
  converge<half>(bench, "half_fma", [](half x, half y) { return sycl::fma(x, y, y); });
  converge<half2>(bench, "half2_arithmetic", [](half2 x, half2 y) { return x * y + y; });
  converge<half2>(bench, "half2_fma", [](half2 x, half2 y) { return sycl::fma(x, y, y); });
  bench.repeat<float>("bfloat16", 256, bench.rounds, [](nd_item<1>, float x) -> float {
    return sycl::ext::oneapi::bfloat16(x * 1.01f);
  });
  bench.repeat<unsigned>("bit_reverse", 256, bench.rounds,
                         [](nd_item<1>, unsigned x) { return __builtin_bitreverse32(x) + 12345; });
  bench.repeat<unsigned>("mul_hi_and_rotate", 256, bench.rounds, [](nd_item<1>, unsigned x) {
    return sycl::mul_hi(x, 2654435761u) ^ sycl::rotate(x, 7u);
  });
}

void collectives(Bench &bench) {
  int rounds = bench.rounds;
  auto add_mean = [](nd_item<1> item, float x) {
    return x + sycl::reduce_over_group(item.get_group(), x, sycl::plus<>()) / 1024;
  };
  bench.repeat<float>("group_reduce_256", 256, rounds / 8, add_mean);
  bench.repeat<float>("group_reduce_1024", 1024, rounds / 8, add_mean);
  bench.repeat<unsigned>("group_scan_1024", 1024, rounds / 8, [](nd_item<1> item, unsigned x) {
    return x + sycl::inclusive_scan_over_group(item.get_group(), x, sycl::plus<>());
  });
  bench.repeat<unsigned>("sub_group_reduce", 256, rounds, [](nd_item<1> item, unsigned x) {
    return x + sycl::reduce_over_group(item.get_sub_group(), x, sycl::plus<>());
  });
  bench.repeat<unsigned>("sub_group_any", 256, rounds, [](nd_item<1> item, unsigned x) {
    return x + 3 + sycl::any_of_group(item.get_sub_group(), x & 64);
  });
  // A shift past the last lane gives any value, and it spreads one lane down in each round. So only
  // the first lane has a result, and only for fewer rounds than there are lanes.
  bench.map("sub_group_shift", 256, [=](nd_item<1> item, float x) {
    auto lanes = item.get_sub_group();
    for (int round = 0; round < rounds / 2 - 1; round++) x += sycl::shift_group_left(lanes, x, 1);
    return lanes.leader() ? x : 0;
  });
}

void atomics(Bench &bench) {
  const float *in = bench.in;
  float *out = bench.out;
  int *cells = bench.cells;
  constexpr auto ACQUIRE_RELEASE = sycl::memory_order::acq_rel;

  bench.run("atomic_add", {ITEM_COUNT, 256}, [=](nd_item<1> item) {
    out[item.get_global_id(0)] = atomic(cells[0]).fetch_add(1);
  });
  // In any order each value but the last in a cell comes back once, so the sums nearly agree.
  bench.run("atomic_exchange", {1 << 15, 256}, [=](nd_item<1> item) {
    size_t i = item.get_global_id(0);
    out[i] = atomic(cells[0]).exchange(i);
  });
  bench.run("atomic_exchange_spread", {ITEM_COUNT, 256}, [=](nd_item<1> item) {
    size_t i = item.get_global_id(0);
    out[i] = atomic(cells[i * 40503 % 4096]).exchange(ITEM_COUNT + i);
  });
  bench.run("atomic_max_of_floats", {1 << 16, 256}, [=](nd_item<1> item) {
    size_t i = item.get_global_id(0);
    atomic(out[0]).fetch_max(in[i] + i);
  });
  // The double's upper half reads as a float that grows with it, and its lower half is zero.
  bench.run("atomic_max_of_doubles", {1 << 18, 256}, [=](nd_item<1> item) {
    atomic(*reinterpret_cast<double *>(out)).fetch_max(item.get_global_id(0) * 40503 % 1000);
  });
  bench.map("atomic_acquire_release", 256, [=](nd_item<1> item, float x) {
    return x + atomic<ACQUIRE_RELEASE>(cells[item.get_global_id(0)]).fetch_add(1);
  });
  bench.map("atomic_acquire_load", 256, [=](nd_item<1> item, float x) {
    return x + atomic<ACQUIRE_RELEASE>(cells[item.get_global_id(0)]).load();
  });
}

void memory(Bench &bench) {
  const float *in = bench.in;
  float *out = bench.out;
  const int *cells = bench.cells;

  bench.run("float4_copy", {ARRAY_SIZE / 4, 256}, [=](nd_item<1> item) {
    size_t i = item.get_global_id(0);
    reinterpret_cast<float4 *>(out)[i] = reinterpret_cast<const float4 *>(in)[i] * 2;
  });
  // The private array is less aligned than the vectors that are copied to and from it.
  bench.run("copy_with_two_alignments", {ITEM_COUNT, 1024}, [=](nd_item<1> item) {
    size_t i = item.get_global_id(0);
    int parts[4];
    *reinterpret_cast<int4 *>(parts) = reinterpret_cast<const int4 *>(in)[i];
#pragma unroll
    for (int part = 1; part < 4; part++) parts[part] += parts[part - 1] % 256;
    reinterpret_cast<int4 *>(out)[i] = *reinterpret_cast<int4 *>(parts);
  });
  size_t byte_count = bench.rounds;
  bench.run("memcpy_of_unknown_size", {ITEM_COUNT, 256}, [=](nd_item<1> item) {
    size_t start = 16 * item.get_global_id(0);
    std::memcpy(out + start, in + start, byte_count);
  });
  std::array<float, 256> table;
  std::iota(table.begin(), table.end(), 1);
  bench.map("captured_table", 256, [=](nd_item<1> item, float x) {
    return x * table[(cells[item.get_global_id(0)] + item.get_group(0)) % table.size()];
  });
}

// A matrix product in which each work-item keeps a square of TILE by TILE sums in registers.
template <int TILE> void register_tiles(Bench &bench, const char *name) {
  constexpr int SIDE = 4096;
  constexpr int GROUP = 16;
  constexpr int BLOCK = GROUP * TILE;
  constexpr int DEPTH = 16;
  const float *in = bench.in;
  float *out = bench.out;
  auto command = [&](sycl::handler &handler) {
    sycl::local_accessor<float> left(DEPTH * BLOCK, handler);
    sycl::local_accessor<float> right(DEPTH * BLOCK, handler);
    nd_range<2> range({SIDE / TILE, SIDE / TILE}, {GROUP, GROUP});
    handler.parallel_for(range, [=](nd_item<2> item) {
      int y = item.get_local_id(0);
      int x = item.get_local_id(1);
      int top = item.get_group(0) * BLOCK;
      int first = item.get_group(1) * BLOCK;
      float sums[TILE][TILE] = {};
      for (int start = 0; start < SIDE; start += DEPTH) {
#pragma unroll
        for (int part = 0; part < TILE; part++) {
          int at = part * GROUP + x;
          left[y * BLOCK + at] = in[(start + y) * SIDE + top + at];
          right[y * BLOCK + at] = in[(SIDE + start + y) * SIDE + first + at];
        }
        sycl::group_barrier(item.get_group());
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
#pragma unroll
          for (int row = 0; row < TILE; row++) {
            float factor = left[k * BLOCK + row * GROUP + y];
#pragma unroll
            for (int column = 0; column < TILE; column++) {
              sums[row][column] += factor * right[k * BLOCK + column * GROUP + x];
            }
          }
        }
        sycl::group_barrier(item.get_group());
      }
#pragma unroll
      for (int row = 0; row < TILE; row++) {
#pragma unroll
        for (int column = 0; column < TILE; column++) {
          out[(top + row * GROUP + y) * SIDE + first + column * GROUP + x] = sums[row][column];
        }
      }
    });
  };
  bench.measure(name, [&] { return bench.queue.submit(command); });
}

// Private arrays that stay in registers only if the loops over them are unrolled.
void unrolled_loops(Bench &bench) {
  const float *in = bench.in;
  int rounds = bench.rounds;

  bench.map("unrolled_ring", 256, [=](nd_item<1> item, float) {
    constexpr int SIZE = 48;
    float ring[SIZE];
#pragma unroll
    for (int at = 0; at < SIZE; at++) ring[at] = in[item.get_global_id(0) + 64 * at];
    for (int round = 0; round < rounds / 8; round++) {
#pragma unroll
      for (int at = 0; at < SIZE; at++) {
#pragma unroll
        for (int ahead = 1; ahead <= 20; ahead++) ring[at] += ring[(at + ahead) % SIZE] / 128;
      }
    }
    return ring[0] + ring[SIZE - 1];
  });

  bench.map("unrolled_outer_product", 256, [=](nd_item<1> item, float) {
    constexpr int SIZE = 8;
    const float *rows = in + item.get_local_id(0);
    const float *columns = in + item.get_group(0);
    float sums[SIZE * SIZE] = {};
    for (int round = 0; round < rounds; round++) {
#pragma unroll
      for (int at = 0; at < SIZE * SIZE; at++) {
        sums[at] += rows[round * SIZE + at / SIZE] * columns[round * SIZE + at % SIZE];
      }
    }
    float result = 0;
#pragma unroll
    for (int at = 0; at < SIZE * SIZE; at++) result = result * 0.75f + sums[at];
    return result;
  });

  bench.map("unrolled_sort", 256, [=](nd_item<1> item, float) {
    constexpr int SIZE = 32;
    float keys[SIZE];
#pragma unroll
    for (int at = 0; at < SIZE; at++) keys[at] = in[item.get_global_id(0) + 96 * at];
#pragma unroll
    for (int pass = 0; pass < SIZE; pass++) {
#pragma unroll
      for (int at = pass % 2; at + 1 < SIZE; at += 2) {
        float least = sycl::fmin(keys[at], keys[at + 1]);
        keys[at + 1] = sycl::fmax(keys[at], keys[at + 1]);
        keys[at] = least;
      }
    }
    return keys[SIZE / 2];
  });

  register_tiles<4>(bench, "register_tiles_4");
  register_tiles<8>(bench, "register_tiles_8");
}

// Each work-item adds up samples along a slanted line through a picture.
template <class Sample> float along_a_line(size_t i, int rounds, Sample sample) {
  sycl::float2 place(i % PICTURE_SIZE * 0.9f, i / PICTURE_SIZE * 0.9f);
  float sum = 0;
  for (int round = 0; round < rounds; round++) sum += sample(place + sycl::float2(0.75f, 0.25f) * float(round));
  return sum;
}

void images(Bench &bench) {
  namespace bindless = sycl::ext::oneapi::experimental;
  using sycl::float2, sycl::filtering_mode;
  constexpr auto clamped = sycl::addressing_mode::clamp_to_edge;
  constexpr auto in_pixels = sycl::coordinate_normalization_mode::unnormalized;
  constexpr auto floats = sycl::image_channel_type::fp32;
  sycl::queue &queue = bench.queue;
  int rounds = bench.rounds;
  std::vector<float> pixels(4 * PICTURE_SIZE * PICTURE_SIZE);
  queue.copy(bench.in, pixels.data(), pixels.size()).wait();

  auto with_image = [&](bindless::image_descriptor shape, auto measure) {
    bindless::image_mem memory(shape, queue);
    queue.ext_oneapi_copy(pixels.data(), memory.get_handle(), shape).wait();
    auto sampled = bindless::create_image(memory, {clamped, in_pixels, filtering_mode::linear}, shape, queue);
    auto unsampled = bindless::create_image(memory, shape, queue);
    measure(sampled, unsampled);
    bindless::destroy_image_handle(sampled, queue);
    bindless::destroy_image_handle(unsampled, queue);
  };
  with_image({{PICTURE_SIZE, PICTURE_SIZE}, 4, floats}, [&](auto sampled, auto unsampled) {
    bench.map("bindless_sample_2d", 256, [=](nd_item<1> item, float) {
      return along_a_line(item.get_global_id(0), rounds, [=](float2 at) { return sycl::dot(bindless::sample_image<float4>(sampled, at), float4(1)); });
    });
    bench.map("bindless_fetch_2d", 256, [=](nd_item<1> item, float) {
      return along_a_line(item.get_global_id(0), rounds, [=](float2 at) {
        return sycl::dot(bindless::fetch_image<float4>(unsampled, sycl::int2(at[0], at[1])), float4(1));
      });
    });
  });
  with_image({{256, 256, 256}, 1, floats}, [&](auto sampled, auto) {
    bench.map("bindless_sample_3d", 256, [=](nd_item<1> item, float) {
      return along_a_line(item.get_global_id(0), rounds, [=](float2 at) { return bindless::sample_image<float>(sampled, float3(at[0], at[1], at[0] - at[1]) * 0.125f); });
    });
  });

  sycl::image<2> picture(pixels.data(), sycl::image_channel_order::rgba, floats, {PICTURE_SIZE, PICTURE_SIZE});
  auto through_accessor = [&](const char *name, filtering_mode filter) {
    sycl::sampler sampler(in_pixels, clamped, filter);
    bench.measure(name, [&] {
      return queue.submit([&](sycl::handler &handler) {
        auto in = picture.get_access<float4, sycl::access::mode::read>(handler);
        handler.parallel_for(nd_range<1>(ITEM_COUNT, 256), [=, out = bench.out](nd_item<1> item) {
          size_t i = item.get_global_id(0);
          out[i] = along_a_line(i, rounds, [&](float2 at) { return sycl::dot(in.read(at, sampler), float4(1)); });
        });
      });
    });
  };
  through_accessor("accessor_sample_nearest", filtering_mode::nearest);
  through_accessor("accessor_sample_linear", filtering_mode::linear);
}

int main(int argc, char **argv) {
  Bench bench({argv + 1, argv + argc});
  whole_algorithms(bench);
  maths(bench);
  narrow_floats_and_bits(bench);
  collectives(bench);
  atomics(bench);
  memory(bench);
  unrolled_loops(bench);
  images(bench);
}
