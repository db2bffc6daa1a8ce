KERNEL void kernel0(global_ptr v0) {
  u64 v1, v2, v3, v4, v5, v6, v7, v8, v9;
  v1 = get_local_size(0);
  v2 = get_local_size(1);
  v3 = get_local_size(2);
  v4 = ENQUEUED_LOCAL_SIZE(0);
  v5 = ENQUEUED_LOCAL_SIZE(1);
  v6 = ENQUEUED_LOCAL_SIZE(2);
  v7 = get_num_groups(0);
  v8 = get_num_groups(1);
  v9 = get_num_groups(2);
  *(u64 GLOBAL volatile*)v0 = v1;
  *(u64 GLOBAL volatile*)v0 = v2;
  *(u64 GLOBAL volatile*)v0 = v3;
  *(u64 GLOBAL volatile*)v0 = v4;
  *(u64 GLOBAL volatile*)v0 = v5;
  *(u64 GLOBAL volatile*)v0 = v6;
  *(u64 GLOBAL volatile*)v0 = v7;
  *(u64 GLOBAL volatile*)v0 = v8;
  *(u64 GLOBAL volatile*)v0 = v9;
  return;
}

