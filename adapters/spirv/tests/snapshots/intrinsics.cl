// cannot translate the kernel "intrinsics": no module defines "llvm.scmp.i8.i32"; link the one that does
