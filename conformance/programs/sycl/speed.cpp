// Prints the median device time of five kernels in microseconds, to compare builds of this file for different targets.
#include <algorithm>
#include <cstdio>
#include <sycl/sycl.hpp>
#include <vector>

using sycl::id, sycl::nd_item, sycl::nd_range;

constexpr size_t N = 1 << 26, SIDE = 2048, TILE = 16, BODIES = 1 << 15, GRID = 8192;

class Triad;
class Reduction;
class MatrixProduct;
class Bodies;
class Stencil;

int main() {
  sycl::queue q({sycl::property::queue::enable_profiling(), sycl::property::queue::in_order()});
  float *a = sycl::malloc_device<float>(3 * N, q), *b = a + N, *c = b + N;
  int wrong = 0;
  auto measure = [&](const char *name, size_t checked, float expected, auto launch) {
    using namespace sycl::info::event_profiling;
    std::vector<sycl::event> events;
    std::vector<double> times;
    q.fill(a, 0.f, N), q.fill(b, 1.f, N), q.fill(c, 2.f, N);
    for (int round = 0; round < 31; round++) events.push_back(launch());
    for (auto &event : events) times.push_back(event.get_profiling_info<command_end>() - event.get_profiling_info<command_start>());
    std::sort(times.begin(), times.end());
    float result;
    q.copy(a + checked, &result, 1).wait();
    wrong += !(std::abs(result / expected - 1) < 1e-3);
    std::printf("%s %.1f\n", name, times[times.size() / 2] / 1000);
  };

  measure("triad", N - 1, 7, [&] { return q.parallel_for<Triad>(N, [=](id<1> i) { a[i] = b[i] + 3 * c[i]; }); });

  measure("reduction", 0, 31.f * N, [&] {
    return q.parallel_for<Reduction>(nd_range<1>(N / 16, 256), [=](nd_item<1> it) {
      float sum = 0;
      for (size_t i = it.get_global_id(0); i < N; i += it.get_global_range(0)) sum += b[i];
      sum = sycl::reduce_over_group(it.get_group(), sum, sycl::plus<>());
      if (it.get_group().leader()) sycl::atomic_ref<float, sycl::memory_order::relaxed, sycl::memory_scope::device>(*a) += sum;
    });
  });

  measure("matrix_product", SIDE * SIDE - 1, 2 * SIDE, [&] {
    return q.submit([&](sycl::handler &h) {
      sycl::local_accessor<float> left(TILE * TILE, h), right(TILE * TILE, h);
      h.parallel_for<MatrixProduct>(nd_range<2>({SIDE, SIDE}, {TILE, TILE}), [=](nd_item<2> it) {
        size_t row = it.get_global_id(0), column = it.get_global_id(1), y = it.get_local_id(0), x = it.get_local_id(1);
        float sum = 0;
        for (size_t start = 0; start < SIDE; start += TILE) {
          left[y * TILE + x] = b[row * SIDE + start + x], right[y * TILE + x] = c[(start + y) * SIDE + column];
          sycl::group_barrier(it.get_group());
          for (size_t k = 0; k < TILE; k++) sum += left[y * TILE + k] * right[k * TILE + x];
          sycl::group_barrier(it.get_group());
        }
        a[row * SIDE + column] = sum;
      });
    });
  });

  measure("n_body", 0, 2.f * BODIES / 8, [&] {
    auto forces = reinterpret_cast<sycl::float4 *>(a), probes = reinterpret_cast<sycl::float4 *>(b), bodies = reinterpret_cast<sycl::float4 *>(c);
    return q.parallel_for<Bodies>(nd_range<1>(BODIES, 128), [=](nd_item<1> it) {
      sycl::float4 own = probes[it.get_global_id(0)], force(0);
      for (size_t other = 0; other < BODIES; other++) {
        sycl::float4 body = bodies[other], away = body - own;
        float inverse = sycl::rsqrt(away.x() * away.x() + away.y() * away.y() + away.z() * away.z() + 1);
        force += away * (body.w() * inverse * inverse * inverse);
      }
      forces[it.get_global_id(0)] = force;
    });
  });

  measure("stencil", GRID + 1, 1, [&] {
    return q.parallel_for<Stencil>(nd_range<2>({GRID, GRID}, {8, 32}), [=](nd_item<2> it) {
      size_t y = it.get_global_id(0), x = it.get_global_id(1), at = y * GRID + x;
      if (x > 0 && y > 0 && x < GRID - 1 && y < GRID - 1) a[at] = 0.2f * (b[at] + b[at - 1] + b[at + 1] + b[at - GRID] + b[at + GRID]);
    });
  });
  return wrong;
}
