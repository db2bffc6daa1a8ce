// cannot translate the kernel "odd_integers": this OpTypeInt of 24 bits is not supported
