// Fills an array, and with any argument writes one element too many.
//
// It is compiled with the address sanitizer for device code.
#include <iostream>
#include <sycl/sycl.hpp>

int main(int count, char **) {
  constexpr size_t length = 16;
  sycl::queue queue;
  int *data = sycl::malloc_device<int>(length, queue);
  sycl::nd_range<1> items(count > 1 ? length + 1 : length, 1);
  queue.parallel_for(items, [=](sycl::nd_item<1> item) { data[item.get_global_id(0)] = 7; }).wait();
  int last = 0;
  queue.copy(data + length - 1, &last, 1).wait();
  sycl::free(data, queue);
  std::cout << "the last element is " << last << "\n";
}
