// cannot translate the kernel "initial_addresses": an OpVariable that starts as an address is not supported in OpenCL C
