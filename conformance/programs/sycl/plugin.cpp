// A library with one kernel. It is built twice, with values of one length, so its images are alike.
#include <sycl/sycl.hpp>

class Stamp;

extern "C" void stamp(sycl::queue &q, int *out) {
  q.single_task<Stamp>([=] { *out = VALUE; }).wait();
}
