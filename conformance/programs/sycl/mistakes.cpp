// Makes the mistake that its argument names, so that a test can see what the user is told.
//
// It is compiled with -g and with one compressed image for all kernels.
#include <iostream>
#include <string>
#include <sycl/sycl.hpp>

class Sound;
class WithAssembly;
class PastTheEnd;

// No translator knows this assembly. The kernel beside it must run all the same.
int use_a_refused_kernel(sycl::queue &queue) {
  auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context());
  std::cout << "the bundle has " << bundle.get_kernel_ids().size() << " kernels\n";
  try {
    queue.single_task<WithAssembly>([] { asm volatile("nop"); }).wait();
  } catch (const sycl::exception &error) {
    std::cout << "caught: " << error.what() << "\n";
  }
  int *on_device = sycl::malloc_device<int>(1, queue);
  int answer = 0;
  queue.single_task<Sound>([=] { *on_device = 42; }).wait();
  queue.copy(on_device, &answer, 1).wait();
  return answer == 42 ? 0 : 1;
}

int write_past_the_end(sycl::queue &queue) {
  int *data = sycl::malloc_device<int>(1024, queue);
  queue.parallel_for<PastTheEnd>(1024, [=](sycl::id<1> index) {
    data[index + 1] = 7; // The last work-item writes past the end.
  });
  queue.wait();
  return 0;
}

int main(int count, char **words) {
  sycl::queue queue;
  std::string mistake = count == 2 ? words[1] : "";
  if (mistake == "refused") return use_a_refused_kernel(queue);
  if (mistake == "past_the_end") return write_past_the_end(queue);
  std::cerr << "usage: mistakes refused|past_the_end\n";
  return 2;
}
