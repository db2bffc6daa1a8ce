// Apart from the other checks, because libsycl sets up a file's variables before each of its kernels.
#include "checks.hpp"

exp_::device_global<int[2]> tally;

CHECK(device_globals) {
  int values[2] = {20, 2};
  q.copy(values, tally, 2).wait();
  q.single_task([] { tally[0] = 2 * tally[0] + tally[1]; }).wait();
  q.copy(tally, values, 2).wait();
  EXPECT(values[0] == 42);
}
