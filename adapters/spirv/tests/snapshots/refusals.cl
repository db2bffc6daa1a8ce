KERNEL void kernel4(global_ptr v0, f32 v1) {
  f32 v2;
  u32 v3;
  u64 v4;
  v2 = v1 + (1e0f);
  v3 = ur_bits__f32__u32(v2);
  v4 = (u64)v3;
  *(u64 GLOBAL volatile*)v0 = v4;
  return;
}

// cannot translate the kernel "rounds_towards_zero": the execution mode RoundingModeRTZ is not supported
// cannot translate the kernel "has_a_mode_for_graphics": the execution mode PixelCenterInteger is not supported
// cannot translate the kernel "has_a_decoration_for_graphics": the decoration Patch is not supported
// cannot translate the kernel "calls_an_instruction_for_graphics": OpDPdx is not supported
