// cannot translate the kernel "wide_integers": this OpTypeInt of 128 bits is not supported
