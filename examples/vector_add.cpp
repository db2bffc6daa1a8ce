// An ordinary SYCL program: icpx -fsycl vector_add.cpp -o vector_add && urrun -- ./vector_add
#include <iostream>
#include <sycl/sycl.hpp>

class VectorAdd;

int main() try {
  constexpr int N = 4096;
  sycl::queue queue;
  sycl::buffer<int> sums(N);
  queue.submit([&](sycl::handler &handler) {
    sycl::accessor sum(sums, handler, sycl::write_only);
    handler.parallel_for<VectorAdd>(N, [=](sycl::id<1> i) { sum[i] = i + 2 * i; });
  });
  sycl::host_accessor sum(sums, sycl::read_only);
  for (int i = 0; i < N; i++)
    if (sum[i] != 3 * i) return std::cout << "sum " << i << " is " << sum[i] << "\n", 1;
  std::cout << queue.get_device().get_info<sycl::info::device::name>() << ": all " << N << " sums are right\n";
} catch (sycl::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
