// A kernel whose assertion fails. Whoever runs the program looks for the message.
#include <cassert>
#include <sycl/sycl.hpp>

int main(int count, char **) {
  sycl::queue().single_task([=] { assert(count == 42); }).wait_and_throw();
}
