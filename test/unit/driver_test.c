// Finding NVIDIA's driver under this system's name for it. The mock stands in its place.
#include "exec/cuda/driver.h"
#include "test/unit/check.h"

#include <string.h>

int main(void) {
  Error error;
  CHECK(!library_open("no-such-library", &error) && strstr(error.message, "no-such-library"));
  Driver driver;
  if (!CHECK(driver_open(&driver, &error))) return check_status();
  int major = 0;
  CHECK_EQ(driver.device_attribute(&major, DEVICE_CAPABILITY_MAJOR, 0), CUDA_OK);
  CHECK_EQ(major, 9);
  return check_status();
}
