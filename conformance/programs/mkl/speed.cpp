// What a small product costs through oneMKL's interface, against a direct call of cuBLAS on the same memory.
//
// It prints medians over batches of calls that are queued back to back, and over single calls that are waited for.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <dlfcn.h>
#include <link.h>
#include <oneapi/mkl/blas.hpp>

constexpr int SIZE = 32, ROUNDS = 101;

// A function of the cuBLAS or the driver that the first product has loaded.
template <class... Arguments> static auto loaded(const char *library, const char *name) {
  std::pair<const char *, void *> search{library, nullptr};
  dl_iterate_phdr(
      [](dl_phdr_info *found, size_t, void *data) {
        auto &[wanted, handle] = *static_cast<decltype(search) *>(data);
        if (std::strstr(found->dlpi_name, wanted)) handle = const_cast<char *>(found->dlpi_name);
        return 0;
      },
      &search);
  void *function = dlsym(dlopen(static_cast<char *>(search.second), RTLD_LAZY | RTLD_NOLOAD), name);
  if (!function) throw std::runtime_error(std::string("there is no ") + name);
  return [=](Arguments... arguments) {
    if (reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) != 0) throw std::runtime_error(name);
  };
}

template <class Call, class Wait> static double microseconds(int calls, Call call, Wait wait) {
  std::vector<double> times;
  for (int round = 0; round < ROUNDS; round++) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; i++) call();
    wait();
    times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls);
  }
  std::sort(times.begin(), times.end());
  return times[ROUNDS / 2];
}

int main() {
  sycl::queue queues[] = {sycl::queue(sycl::property::queue::in_order()), sycl::queue()};
  float *a = sycl::malloc_device<float>(2 * SIZE * SIZE, queues[0]), *c = a + SIZE * SIZE, one = 1, zero = 0;
  queues[0].fill(a, 1.f, SIZE * SIZE).wait();
  auto through_onemkl = [&](sycl::queue &q) {
    auto N = oneapi::mkl::transpose::N;
    oneapi::mkl::blas::column_major::gemm(q, N, N, SIZE, SIZE, SIZE, one, a, SIZE, a, SIZE, zero, c, SIZE);
  };
  through_onemkl(queues[0]);

  void *context, *stream, *handle;
  loaded<void **, int>("libcuda.so", "cuDevicePrimaryCtxRetain")(&context, 0);
  loaded<void *>("libcuda.so", "cuCtxSetCurrent")(context);
  loaded<void **, unsigned>("libcuda.so", "cuStreamCreate")(&stream, 1);
  loaded<void **>("libcublas.so", "cublasCreate_v2")(&handle);
  loaded<void *, void *>("libcublas.so", "cublasSetStream_v2")(handle, stream);
  auto sgemm = loaded<void *, int, int, int, int, int, float *, float *, int, float *, int, float *, float *, int>("libcublas.so", "cublasSgemm_v2");
  auto synchronize = loaded<void *>("libcuda.so", "cuStreamSynchronize");

  for (int calls : {200, 1}) {
    double direct = microseconds(calls, [&] { sgemm(handle, 0, 0, SIZE, SIZE, SIZE, &one, a, SIZE, a, SIZE, &zero, c, SIZE); },
                                 [&] { synchronize(stream); });
    for (sycl::queue &q : queues) {
      double ours = microseconds(calls, [&] { through_onemkl(q); }, [&] { q.wait(); });
      std::printf("gemm of %d, %-12s %-12s cuBLAS %5.1f µs   oneMKL %5.1f µs   %+.1f µs\n", SIZE, calls > 1 ? "queued," : "waited for,",
                  q.is_in_order() ? "in order" : "out of order", direct, ours, ours - direct);
    }
  }
}
